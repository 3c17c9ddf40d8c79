"""The kinds of the aligner's artifacts, for code that should not have to load the aligner."""

KIND, MODEL_KIND, ITERATION_KIND = "alignment", "alignment-model", "alignment-iteration"
VERSION = 2  # Of all three. Version 1 has no text steps, and other columns of units.
