"""The network's shape, which training and search share.

It reads a translation as a sequence of operations (Durrani et al. 2011): for each target word, a
jump from the last linked source word to this one's, then the word. Each is predicted from a window
of source words and the last target words (Devlin et al. 2014). Every word has a vector for each
place in that context, so the hidden layer is a plain sum of rows, and a score is one dot product.
"""

import numpy as np

from storage.jit import leaf

REACH = 3  # source words on each side of the linked one
WINDOW = 2 * REACH + 1
HISTORY = 2  # target words

# The network is the mean of several that train apart. Their hidden layers lie side by side.
MEMBERS = 2
MEMBER_WIDTH = 64
WIDTH = MEMBERS * MEMBER_WIDTH

# Ids of either language. Frequent words have the others, and all fit in WORD_BITS.
BOUNDARY, RARE, FIRST_WORD = 0, 1, 2
WORD_BITS = 14

# A jump is its distance plus FARTHEST, or STAY for a word with no link.
FARTHEST = 4
STAY = 2 * FARTHEST + 1
JUMPS = STAY + 1
UNLINKED = -1

# The hidden layer also reads a role: the jump that led to a word, or that a jump is asked for.
ASK_JUMP = JUMPS
ROLES = JUMPS + 1


@leaf
def jump_between(previous: int, position: int) -> int:
    return min(max(position - previous, -FARTHEST), FARTHEST) + FARTHEST


def affiliations(links: np.ndarray, link_offsets: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each target word, its first linked source position or UNLINKED.

    Rows of `links` are (source, target) within a pair, whose target words start at `offsets`.
    """
    first = np.full(offsets[-1], np.iinfo(np.int32).max, np.int32)
    words = np.repeat(offsets[:-1], np.diff(link_offsets)) + links[:, 1]
    np.minimum.at(first, words, links[:, 0].astype(np.int32))
    first[first == np.iinfo(np.int32).max] = UNLINKED
    return first
