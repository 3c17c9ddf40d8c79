"""Adds the phrase pairs of more text to a stored table, whose own text is not read again.

Counts add up as in a whole run, with three exceptions. A pair that was pruned starts from zero.
A pair that the new text lacks keeps its lexical weights and its target phrase's count. And the
discounts stay.
"""

import functools
from typing import NamedTuple

import numpy as np

from mtcore.corpus.encoded import Corpus, ids_by
from mtcore.corpus.text import Text
from mtcore.corpus.vocabulary import merge_vocabularies
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, add_counts, reduce_to_table
from mtcore.models.phrases import coding as codes
from mtcore.models.phrases import lexicon, steps
from mtcore.models.phrases.building import Census, Extraction, Written, finish_table
from mtcore.models.phrases.coding import Coding
from mtcore.models.phrases.layout import (
    ORIENTATIONS,
    SOURCE_COUNT,
    SOURCE_TYPES,
    TARGET_COUNT,
    TARGET_TYPES,
    Layout,
    pair_counts,
)
from mtcore.models.phrases.packed import PackedTable, read_pairs
from mtcore.models.phrases.pruning import Pruning
from mtcore.models.phrases.table import (
    KIND,
    LINK_COUNTS,
    TABLE,
    VERSION,
    PhraseTable,
    Shape,
    describe,
)
from storage.artifacts.artifact import Artifact, Draft
from storage.columns import Rows, concatenate, row_count, take
from storage.tables.keys import group_starts, keys_from_bytes, search, sort_order, sort_rows
from storage.tables.table import Table
from storage.tables.tablet import TabletInfo, open_tablet

_TARGET_TOTALS = [TARGET_COUNT, TARGET_TYPES]


class _Renumbering(NamedTuple):
    """From the stored table's ids to those of the vocabularies with the new words."""

    old: Coding
    new: Coding
    sources: np.ndarray
    targets: np.ndarray

    def source_keys(self, keys: np.ndarray) -> np.ndarray:
        return _renumbered(keys, self.old.layout.source, self.sources, self.new.layout.source)

    def target_keys(self, keys: np.ndarray) -> np.ndarray:
        return _renumbered(keys, self.old.layout.target, self.targets, self.new.layout.target)


def add_to_phrase_table(
    engine: Engine, stored: Artifact, source: Corpus, target: Corpus, links: Text, out: str
) -> Artifact:
    """`stored` was built by `build_phrase_table`, or by this."""
    with engine.output(out):
        return engine.stage(
            "add phrases",
            out,
            kind=KIND,
            version=VERSION,
            parameters=stored.parameters,
            inputs=[stored.fingerprint, source.fingerprint, target.fingerprint, links.fingerprint],
            build=functools.partial(_build, engine, PhraseTable(stored), source, target, links),
        )


def _build(
    engine: Engine, old: PhraseTable, source: Corpus, target: Corpus, links: Text, draft: Draft
) -> None:
    assert isinstance(old.table, PackedTable)
    sources = merge_vocabularies(old.source, source.vocabulary)
    targets = merge_vocabularies(old.target, target.vocabulary)
    layout = Layout.of(len(sources), len(targets), old.max_length)
    coding = old.table.coding._replace(layout=layout)
    renumbering = _Renumbering(
        old.table.coding, coding, sources.ids(old.source.words), targets.ids(old.target.words)
    )
    shared, tablets = engine.share(renumbering), old.table.tablets()
    passes = Extraction(
        engine,
        source.numbered(functools.partial(ids_by, sources.ids)),
        target.numbered(functools.partial(ids_by, targets.ids)),
        links,
        layout,
    )
    counted = [(info, True) for info in old.artifact.table(LINK_COUNTS).tablets()]
    counted += [(info, False) for info in passes.count_links(engine.scratch()).tablets()]
    runs, url = engine.bag(counted).map(_link_counts, shared), draft.data(LINK_COUNTS)
    link_counts = reduce_to_table(engine, runs, url, combine=add_counts, label="Adding links")

    new = None
    if passes.census.occurrences:
        recurs = engine.share(target.vocabulary.ids(old.target.words) >= 0)
        runs, url = engine.bag(tablets).map(_target_totals, shared, recurs), engine.scratch()
        totals = reduce_to_table(engine, runs, url, combine=_latest, label="Reading counts")
        by_target = passes.by_target(link_counts, old.reordering)
        runs = by_target.ranges.map(_new_pairs, layout, totals)
        new = reduce_to_table(engine, runs, engine.scratch(), label="Counting phrase pairs")
        by_target.release()

    draft.statistics = dict(old.artifact.statistics)
    for name, count in zip(Census._fields[:-1], passes.census, strict=False):
        draft.statistics[name] += count
    pruning = Pruning(layout, draft.statistics["least_worth"])
    like = old.table.no_rows(["key"])["key"]
    edges = renumbering.source_keys(keys_from_bytes([info.first_key for info in tablets], like))
    edges = np.vstack([np.zeros_like(edges[:1]), edges[1:], ~np.zeros_like(edges[:1])])
    pieces = engine.bag((at, info, edges[at : at + 2]) for at, info in enumerate(tablets))
    limit = old.artifact.parameters["limit"]
    written = pieces.map(_write_tablet, shared, new, limit, pruning, draft.data(TABLE))
    finish_table(draft, engine.gather(written, "Adding phrase pairs"), coding, pruning)
    describe(draft, sources, targets, Shape(old.max_length, old.score_count, old.reordering))


def _renumbered(keys: np.ndarray, old: Packing, ids: np.ndarray, new: Packing) -> np.ndarray:
    """Ids follow byte order in both vocabularies, so the keys keep their order."""
    renumbered = np.zeros((len(keys), new.width), np.uint64)
    codes.renumber(keys, old, ids, new, renumbered)
    return renumbered


def _link_counts(piece: tuple[TabletInfo, bool], renumbering: _Renumbering) -> Rows:
    info, is_old = piece
    rows = open_tablet(info).read()
    if is_old:
        rows["key"] = lexicon.renumbered(rows["key"], renumbering.sources, renumbering.targets)
    return rows


def _target_totals(info: TabletInfo, renumbering: _Renumbering, recurs: np.ndarray) -> Rows:
    """Of the target phrases whose words are all in the new text."""
    pairs, packing = read_pairs(info, renumbering.old), renumbering.old.layout.target
    same = np.where(recurs, np.arange(len(recurs), dtype=np.int32), np.int32(-1))
    kept = (_renumbered(pairs["target"], packing, same, packing) == pairs["target"]).all(axis=1)
    keys = renumbering.target_keys(take(pairs["target"], kept))
    return _latest(sort_rows({"key": keys, "totals": pairs["values"][:, _TARGET_TOTALS][kept]}))


def _latest(rows: Rows) -> Rows:
    """Earlier updates have raised a target phrase's totals only in the pairs that they saw."""
    starts = group_starts(rows["key"])
    return {"key": take(rows["key"], starts), "totals": np.maximum.reduceat(rows["totals"], starts)}


def _new_pairs(occurrences: Range, layout: Layout, totals: Table) -> Rows:
    """With the counts of their target phrases in both texts."""
    pairs = steps.count_pairs(occurrences.rows, layout)[0]
    found = totals.lookup(np.ascontiguousarray(pairs["key"][:, layout.source.width :]), ["totals"])
    known, values = found.stops > found.starts, pairs["values"]
    count, types = found.rows["totals"][found.starts[known]].T
    values[known, TARGET_COUNT] += count
    values[known, TARGET_TYPES] = np.maximum(values[known, TARGET_TYPES], types)
    return pairs


def _write_tablet(
    piece: tuple[int, TabletInfo, np.ndarray],
    renumbering: _Renumbering,
    new: Table | None,
    limit: int,
    pruning: Pruning,
    url: str,
) -> Written:
    """A stored tablet, with the new pairs from its first source phrase up to the next tablet's."""
    (index, info, edges), layout = piece, renumbering.new.layout
    pairs = read_pairs(info, renumbering.old)
    pairs["key"] = renumbering.source_keys(pairs["key"])
    pairs["target"] = renumbering.target_keys(pairs["target"])
    if new is not None:
        # No target phrase is empty, so no pair has either of these keys.
        low, high = np.split(np.pad(edges, ((0, 0), (0, layout.target.width))), 2)
        added = steps.with_totals(new.between(low, high).in_order().rows, layout)
        touched = search(added["key"], pairs["key"]) < search(added["key"], pairs["key"], "right")
        merged = pruning.apply(steps.ranked(_merged(take(pairs, touched), added), limit))
        pairs = concatenate([take(pairs, ~touched), merged])
        pairs = sort_rows(pairs)
    return Written.of(url, index, pairs, renumbering.new)


def _merged(old: Rows, new: Rows) -> Rows:
    """Counted pairs of the same source phrases, sorted by source and then by target."""
    if not row_count(new):
        return old
    both, is_old = (
        concatenate([old, new]),
        np.arange(row_count(old) + row_count(new)) < row_count(old),
    )
    keys = np.hstack([both["key"], both["target"]])
    order = sort_order(keys)
    both, is_old, firsts = take(both, order), is_old[order], group_starts(take(keys, order))
    lasts, counts = np.append(firsts[1:], len(order)) - 1, pair_counts(both)

    # The links and the lexical weights are those of the text that has the pair more often.
    pairs = take(both, np.where(counts[lasts] > counts[firsts], lasts, firsts))
    turns = slice(2 * ORIENTATIONS)
    pairs["values"][:, turns] = np.add.reduceat(both["values"][:, turns], firsts)
    pairs["values"][:, _TARGET_TOTALS] = both["values"][:, _TARGET_TOTALS][lasts]

    sources = group_starts(both["key"])
    totals = np.maximum.reduceat(both["totals"] * is_old[:, None], sources)
    totals[:, SOURCE_COUNT] += np.add.reduceat(counts * ~is_old, sources)
    owners = np.searchsorted(sources, firsts, "right") - 1
    totals[:, SOURCE_TYPES] += np.bincount(owners[~is_old[firsts]], minlength=len(sources))
    return pairs | {"totals": totals[owners]}
