"""A sparse sorted map from row, family, column and timestamp to bytes, kept in tablets."""
