"""Candidates as the characters that chrF counts, without the cost of the text steps.

Words are spaced as `text/tokens.py` says. They keep the case that the tables have them in, and a
thing to copy is shown by an example of its class.
"""

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.chrf import SPACE, code_points
from mtcore.text import tokens
from storage.columns import Ragged, take


def characters(vocabulary: Vocabulary, lines: Ragged, has_marks: bool = True) -> Ragged:
    """The code points of each row of word ids. Without `has_marks`, tokens are plain words."""
    is_used = np.bincount(lines.data, minlength=len(vocabulary)) > 0
    words, rows = take(vocabulary.words, is_used).to_strings(), np.cumsum(is_used)[lines.data] - 1
    spellings = code_points(map(tokens.plain, words) if has_marks else words)
    is_spaced = np.ones(len(rows), bool)
    if has_marks:
        sides = [(w[0] == tokens.JOINER, w[-1] == tokens.JOINER) for w in words]
        unspaced = np.array([tokens.is_unspaced(word) for word in words], bool)
        before, after = np.array(sides, bool).reshape(-1, 2).T | unspaced
        is_spaced[1:] = ~(after[rows[:-1]] | before[rows[1:]])
        is_spaced |= np.array([word == tokens.SPACE for word in words], bool)[rows]
    # Row 2w is the word w after a space, and row 2w + 1 is the word alone.
    both = take(spellings, np.repeat(np.arange(len(words)), 2))
    shifts = (np.arange(both.rows + 1) + 1) // 2
    both = Ragged(np.insert(both.data, both.offsets[:-1:2], SPACE), both.offsets + shifts)
    points, offsets = take(both, 2 * rows + ~is_spaced)
    return Ragged(points, offsets[lines.offsets])
