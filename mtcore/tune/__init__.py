"""Tuning a system's weights for BLEU on a dev set."""
