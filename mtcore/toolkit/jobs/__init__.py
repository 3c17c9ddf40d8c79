"""Users' own MapReduce jobs: streaming commands and Python functions."""
