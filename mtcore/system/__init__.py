"""A translation system: its artifact, training, translator and versions."""
