"""The release of floss, which each result records."""

__version__ = "0.4.0"
