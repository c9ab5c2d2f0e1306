"""The standing benchmark: its tables, their grids, and `run_suite`, which tests an idea on them."""
