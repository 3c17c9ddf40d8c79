"""The placeholders, inline markup and branches within a message, whatever file it came from."""
