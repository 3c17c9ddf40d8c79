"""The kernel of naive Bayes. `mtcore.toolkit.learners.bayes_model` derives its terms."""

from typing import NamedTuple

import numpy as np

from storage.columns import Ragged
from storage.jit import kernel


class Gains(NamedTuple):
    """Word w has the entries from `starts[w]` up to `stops[w]`: none if it is unknown."""

    starts: np.ndarray
    stops: np.ndarray
    label: np.ndarray
    gain: np.ndarray


@kernel
def best_labels(
    documents: Ragged, gains: Gains, bias: np.ndarray, base: np.ndarray, once: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's best label and its posterior. A tie goes to the lower number."""
    count = len(documents.offsets) - 1
    best, posterior = np.zeros(count, np.int64), np.empty(count)
    scores, last_seen = np.empty(len(bias)), np.full(len(gains.starts), -1)
    for document in range(count):
        scores[:] = 0.0
        known = 0
        for at in range(documents.offsets[document], documents.offsets[document + 1]):
            word = documents.data[at]
            if gains.starts[word] < gains.stops[word] and not (
                once and last_seen[word] == document
            ):
                known, last_seen[word] = known + 1, document
                for entry in range(gains.starts[word], gains.stops[word]):
                    scores[gains.label[entry]] += gains.gain[entry]
        for label in range(len(bias)):
            scores[label] += bias[label] + known * base[label]
            if scores[label] > scores[best[document]]:
                best[document] = label
        total = 0.0
        for score in scores:
            total += np.exp(score - scores[best[document]])
        posterior[document] = 1 / total
    return best, posterior
