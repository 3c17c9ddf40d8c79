"""Text on its way in: lines, tokens, word ids."""
