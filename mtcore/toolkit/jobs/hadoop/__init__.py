"""Hadoop's spellings, properties and file formats."""
