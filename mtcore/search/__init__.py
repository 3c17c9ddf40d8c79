"""The decoder: it gathers options, prepares features, and searches for the best translations."""
