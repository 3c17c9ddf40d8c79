"""The report of a training run: its contents, its figures and its page."""
