"""Training the alignment model by EM."""
