"""Scoring text with a language model."""
