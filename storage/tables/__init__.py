"""Sorted tables: tablets on Zarr, their keys, and lookups."""
