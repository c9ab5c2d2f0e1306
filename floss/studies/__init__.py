"""The measurements behind notebooks 03, 05 and 06."""
