"""Prefect: each workflow as a flow, the server, and deployments with their schedules."""
