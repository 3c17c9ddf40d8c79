"""From paths and URLs to checked lines: globs, archives, encodings and records."""
