"""Formats that hold messages with their translations."""
