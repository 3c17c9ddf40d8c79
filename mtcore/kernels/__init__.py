"""Small kernels that the models share."""
