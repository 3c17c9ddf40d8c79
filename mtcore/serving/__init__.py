"""Map tasks on served tables."""
