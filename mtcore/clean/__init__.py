"""Finding the pairs of a parallel corpus that are not worth training on."""
