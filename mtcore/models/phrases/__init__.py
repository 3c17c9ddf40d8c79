"""Phrase tables: extraction, scoring, storage and lookup."""
