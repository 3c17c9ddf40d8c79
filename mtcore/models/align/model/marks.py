"""A candidate link as one uint32: `marks | source << 16 | target`."""

POSITION = 0xFFF  # The mask of either position

FORWARD_BEST = 1 << 28  # The likeliest source of its target word
REVERSE_BEST = 1 << 29  # The likeliest target of its source word
LIKELY = 1 << 30  # Its mean posterior is above the threshold
