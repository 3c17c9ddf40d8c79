"""What a system has been taught since it was trained, and the layer that decodes with it."""
