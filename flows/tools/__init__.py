"""Commands that start fast and need no Prefect, but for `serve`."""
