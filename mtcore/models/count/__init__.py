"""Counts of words, n-grams and listed phrases."""
