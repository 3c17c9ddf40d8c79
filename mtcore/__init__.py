"""What is computed: MapReduce on Dask, and the models."""
