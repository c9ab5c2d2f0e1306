"""The studies and pictures of the chapters. They are no part of the floss package."""
