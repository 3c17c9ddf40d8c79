"""Trains the models of a domain, which `decode/features/domains.py` describes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import Text, text_of
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.lm.settings import LmSettings
from mtcore.models.phrases.building import build_phrase_table
from mtcore.models.phrases.settings import FOR_SYSTEMS
from mtcore.search.features.domains import DEV, parts_of
from mtcore.translator.lessons.aligning import PairAligner
from storage.artifacts.artifact import Artifact
from storage.fs import files

FOLDS = 4
DEV_LM = LmSettings(order=3)
LEAST_FOLD_PAIRS = 10

Parts = dict[str, Artifact]


class Fold(NamedTuple):
    """The dev lines up to `stop` are tuned on with `parts`, which have not seen them."""

    stop: int
    parts: Parts


def train_domain(
    engine: Engine, domain: str, texts: Sequence[Text], folder: str, settings: LmSettings
) -> Parts:
    """`texts` are the source's tokens, the target's and their links."""
    phrases, lm = parts_of(domain)
    source, target, links = encode(engine, texts[0]), encode(engine, texts[1]), texts[2]
    url = files.join(folder, phrases)
    return {
        phrases: build_phrase_table(engine, source, target, links, url, FOR_SYSTEMS),
        lm: train_lm(engine, target, files.join(folder, lm), settings),
    }


def learn_dev_set(
    engine: Engine, aligner: PairAligner, source: Text, target: Text, folder: str
) -> tuple[Parts, list[Fold]]:
    """Models of the whole dev set, and of all but each fold. A set that is too small gives none.

    A fold is a run of lines, since neighbours often come from one document.
    """
    pairs = list(zip(*(t.read(0, t.lines).to_strings() for t in (source, target)), strict=True))
    edges = np.linspace(0, len(pairs), FOLDS + 1, dtype=int).tolist()
    folds = [
        [
            (" ".join(p.source), " ".join(p.target), " ".join(f"{i}-{j}" for i, j in p.links))
            for p in aligner.align(pairs[start:stop])
            if p.links
        ]
        for start, stop in pairwise(edges)
    ]
    if min(map(len, folds)) < LEAST_FOLD_PAIRS:
        return {}, []

    def without(left_out: int | None, url: str) -> Parts:
        rows = [row for at, fold in enumerate(folds) if at != left_out for row in fold]
        texts = [text_of(engine, side) for side in zip(*rows, strict=True)]
        return train_domain(engine, DEV, texts, url, DEV_LM)

    return without(None, folder), [
        Fold(stop, without(at, files.join(folder, f"fold-{at + 1}")))
        for at, stop in enumerate(edges[1:])
    ]
