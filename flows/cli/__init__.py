"""The terminal: arguments, progress and summaries."""
