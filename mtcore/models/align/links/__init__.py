"""Choosing, printing and scoring word links."""
