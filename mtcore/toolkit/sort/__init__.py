"""Sorting lines by their bytes or their fields."""
