"""Message syntaxes: the placeholders, inline markup and branches within a message."""
