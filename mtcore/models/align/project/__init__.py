"""Carrying tags and spans of characters across a translation."""
