"""Commands that start fast and never import Prefect."""
