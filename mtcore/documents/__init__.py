"""Documents: a module for each format, which hands its units to a job and writes them back."""
