"""File formats: messages out of a file, and their translations back in."""
