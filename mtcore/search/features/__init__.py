"""The models that score a translation. `registry.py` lists them."""
