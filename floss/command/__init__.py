"""The steps of the `floss` command."""
