"""Formats of keyed messages, and translation memories."""
