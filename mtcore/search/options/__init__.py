"""Where the translations of each source span come from."""
