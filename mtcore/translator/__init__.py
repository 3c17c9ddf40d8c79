"""The path of a message: prepare, match, search, restore and check."""
