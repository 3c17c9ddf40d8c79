"""Models of linked sentence pairs, which see across the borders of phrases."""
