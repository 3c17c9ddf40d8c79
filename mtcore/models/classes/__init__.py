"""Word classes, and text rewritten as classes for a language model that generalizes."""
