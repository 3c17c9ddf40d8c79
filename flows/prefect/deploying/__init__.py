"""What `serve` does on a Prefect server: deployments, schedules, and clearing up after a crash."""
