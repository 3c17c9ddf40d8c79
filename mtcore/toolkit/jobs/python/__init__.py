"""Jobs that are written in Python."""
