"""What the phrase decoder knows of how good each sentence's best translation is.

No value depends on the scale of the weights, so a fit on one system means much the same on another.
"""

import numpy as np

from mtcore.search.decoder import Decoder
from mtcore.search.options.unknown import UNKNOWN_PENALTY, UNKNOWN_WORD_SCORE
from mtcore.search.results import Batch, Candidates
from storage.columns import take

RIVALS = 8


def of_best(decoder: Decoder, batch: Batch, found: Candidates) -> dict[str, np.ndarray]:
    best, columns = found.offsets[:-1], decoder.features.columns
    words = np.maximum(np.diff(batch.pairs.sentences), 1)
    totals = found.features[best]
    return {"unknown": totals[:, columns[UNKNOWN_PENALTY].start] / UNKNOWN_WORD_SCORE / words}


def firsts(found: Candidates) -> Candidates:
    """Each sentence's best alone."""
    rows = found.offsets[:-1]
    words, features, scores, steps = (take(column, rows) for column in found[1:5])
    return Candidates(np.arange(len(rows) + 1), words, features, scores, steps, found.weights)
