"""The Prefect server that mtflows starts, and what it adds to Prefect's own."""
