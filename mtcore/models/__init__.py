"""The models that a system is made of, each with its training and its stored form."""
