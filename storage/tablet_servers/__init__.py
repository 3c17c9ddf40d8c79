"""Dask workers as tablet servers."""
