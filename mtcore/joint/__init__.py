"""A small neural model of each target word and jump, given the source words around it."""
