"""Systems read from and written for Moses."""
