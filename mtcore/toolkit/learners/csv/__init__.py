"""CSV files as matrices of numbers."""
