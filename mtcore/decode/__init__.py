"""The decoder: systems, cube pruning, n-best lists and batch translation."""
