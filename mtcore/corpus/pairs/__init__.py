"""Readers of sentence pairs, one for each format in which translators keep them."""
