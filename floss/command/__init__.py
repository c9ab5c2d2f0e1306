"""The steps of `floss run`."""
