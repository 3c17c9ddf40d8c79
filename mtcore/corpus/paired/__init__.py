"""Pairs from two files or folders that translate each other."""
