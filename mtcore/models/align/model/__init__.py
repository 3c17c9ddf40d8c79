"""The alignment model: its equations, its kernels and its stored form."""
