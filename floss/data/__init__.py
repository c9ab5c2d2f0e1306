"""The built-in tables, reading a user's table, and preprocessing."""
