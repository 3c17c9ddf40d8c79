"""Where results are kept: chunks on fsspec, tablets on Zarr, artifacts."""
