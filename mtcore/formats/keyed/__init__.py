"""Formats with a file for each language, whose messages pair by their keys."""
