"""A stored phrase table with only the pairs that are worth most."""

import functools

import numpy as np

from mtcore.mapreduce.engine import Engine
from mtcore.models.phrases.building import Written
from mtcore.models.phrases.packed import PackedTable
from mtcore.models.phrases.pruning import PRUNED_PRECISION, counted_worths, worths
from mtcore.models.phrases.table import KIND, PROBABILITIES, TABLE, PhraseTable, Shape, describe
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, row_count, take
from storage.tables.keys import group_starts
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet

_SCORE_STEPS = 16  # in a nat, in a table of scored pairs


class PhraseShrinker:
    """Works on tables of both versions. An imported one may have no counts."""

    def __init__(self, stored: Artifact) -> None:
        self.stored, self._table = stored, PhraseTable(stored)
        self.entries = self._table.table.rows

    def __reduce__(self) -> tuple[object, ...]:
        return PhraseShrinker, (self.stored,)

    def pieces(self) -> list[TabletInfo]:
        return self._table.table.tablets()

    def worths(self, info: TabletInfo) -> np.ndarray:
        return self._read(info)[1]

    def _read(self, info: TabletInfo) -> tuple[Rows, np.ndarray]:
        table = self._table.table
        if isinstance(table, PackedTable):
            pairs = table.counted(info)
            return pairs, counted_worths(pairs, table.coding.layout)
        pairs = table.read(info)
        # Moses's four scores. A table with fewer has its last in their place.
        scores = pairs["scores"].take(range(PROBABILITIES), axis=1, mode="clip")
        _, source_lexical, target_phrase, target_lexical = scores.T
        count = np.log(np.maximum(pairs["counts"][:, 2], 1))
        logs = [count, count - target_phrase, source_lexical, target_lexical]
        return pairs, worths(pairs["key"], self._table.packing, logs)

    def shrunk(self, engine: Engine, least_worth: float, out: str) -> Artifact:
        return engine.stage(
            "prune phrases",
            out,
            kind=KIND,
            version=self.stored.version,
            parameters=self.stored.parameters | {"least_worth": least_worth},
            inputs=[self.stored.fingerprint],
            build=functools.partial(self._build, engine, least_worth),
        )

    def _build(self, engine: Engine, least_worth: float, draft: Draft) -> None:
        old, url = self._table, draft.data(TABLE)
        written = engine.bag(enumerate(self.pieces())).map(_write, self, least_worth, url)
        tablets, pairs, phrases = zip(*engine.gather(written, "Pruning phrases"), strict=True)
        write_table(url, tablets)
        draft.statistics = self.stored.statistics | {
            "pairs": sum(pairs),
            "source_phrases": sum(phrases),
        }
        if "precision" in draft.statistics:
            draft.statistics |= {"precision": PRUNED_PRECISION, "least_worth": least_worth}
        describe(
            draft, old.source, old.target, Shape(old.max_length, old.score_count, old.reordering)
        )

    def write(self, index: int, info: TabletInfo, least_worth: float, url: str) -> Written:
        (pairs, worth), table = self._read(info), self._table.table
        pairs = take(pairs, worth >= least_worth)
        if isinstance(table, PackedTable):
            return Written.of(url, index, pairs, table.coding._replace(precision=PRUNED_PRECISION))
        for name in pairs.keys() & {"scores", "reordering"}:
            pairs[name] = np.rint(pairs[name] * _SCORE_STEPS) / _SCORE_STEPS
        tablet = write_tablet(tablet_url(url, index), pairs, codec="zstd")
        return Written(tablet, row_count(pairs), len(group_starts(pairs["key"])))


def _write(
    piece: tuple[int, TabletInfo], shrinker: PhraseShrinker, least: float, url: str
) -> Written:
    return shrinker.write(*piece, least, url)
