"""What runs when: the Prefect flows, their parameters, the command line and reports."""
