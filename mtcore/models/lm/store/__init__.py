"""A language model as it is stored, and the forms in which it is loaded."""
