"""One file for each command: its parameters, its example and its `run`.

A command imports what it computes with inside `run`, so that `--help` need not wait for it.
"""
