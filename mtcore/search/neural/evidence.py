"""What drafts add to the values from which confidence is fitted."""

from collections.abc import Mapping

import numpy as np

from mtcore.search.neural.agreement import AGREEMENT
from mtcore.search.neural.options import DRAFT, STITCHING, DraftScores, StitchingScores

# One fit to the dev sets of three memories, with t5-small.
USUAL_WITH_DRAFTS = {
    "draft's surprise": -23.1,
    "draft's departures": -80.4,
    "only drafted": -19.4,
    "agreement": 18.2,
    "surprise, with a base": -6.5,
    "language model, with a base": 15.5,
    "joins, with a base": -17.5,
}


def with_drafts(
    usual: Mapping[str, np.ndarray], features: Mapping[str, np.ndarray], words: np.ndarray
) -> dict[str, np.ndarray]:
    """`features` are the best translations'. Beside drafts the `usual` values mean other things,
    so they get other names, and none of the usual weights.
    """
    draft = DraftScores(*features[DRAFT.name].T / words)
    stitching = StitchingScores(*features[STITCHING.name].T / words)
    return {f"{name}, with a base": values for name, values in usual.items()} | {
        "drafted": draft.words,
        "draft's surprise": draft.surprise,
        "draft's neglect": draft.neglect,
        "draft's departures": draft.departures,
        "draft's copies": draft.left,
        "only drafted": stitching.unseen_words,
        "new words": stitching.new_words,
        "agreement": features[AGREEMENT.name][:, 1] / (words + 1),
    }
