"""Estimating a language model from text or counts."""
