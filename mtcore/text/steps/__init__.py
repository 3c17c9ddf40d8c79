"""The reversible steps, one in each module, and `chain`, which is a system's list of them."""
