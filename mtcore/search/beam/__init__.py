"""Cube pruning and n-best lists, over arrays. It knows no model by name."""
