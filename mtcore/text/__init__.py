"""Segments, and the reversible steps between raw text and tokens."""
