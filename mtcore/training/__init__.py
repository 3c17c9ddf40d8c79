"""Training a system: its inputs, its chain of stages, tuning and versions."""
