"""Building a language model from the n-grams of others."""
