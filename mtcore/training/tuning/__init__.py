"""Tuning a system's weights for BLEU or chrF++ on a dev set."""
