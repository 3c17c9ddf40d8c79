"""Checks: a source and its translation go in, and flags come out."""
