"""Terms that a translation must use."""
