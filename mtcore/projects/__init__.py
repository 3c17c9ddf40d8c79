"""A project's files, and what was done to them before."""
