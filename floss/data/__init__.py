"""The built-in tables, and reading a user's table."""
