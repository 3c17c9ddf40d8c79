"""Adds the phrase pairs of more text to a stored table, without reading that table's pairs.

The result has the table of the last whole run as its part "base", and `layers` reads both as one.
Counts add up as in a whole run, with three exceptions. A pair that was pruned starts from zero.
A pair that the new text lacks keeps its lexical weights and its target phrase's count. And the
discounts stay.
"""

import functools
from typing import Any

import numpy as np

from mtcore.corpus.encoded import Corpus, ids_by
from mtcore.corpus.text import Text
from mtcore.corpus.vocabulary import merge_vocabularies
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, add_counts, reduce_to_table, shuffle
from mtcore.models.phrases import lexicon, steps
from mtcore.models.phrases.building import (
    SCORING_EXPANSION,
    Census,
    Extraction,
    Written,
    finish_table,
)
from mtcore.models.phrases.coding import Coding
from mtcore.models.phrases.layers import LayeredTable, Renumbering, merged
from mtcore.models.phrases.layout import TARGET_COUNT, TARGET_TYPES, Layout, first_of_phrase
from mtcore.models.phrases.packed import PackedTable
from mtcore.models.phrases.table import (
    BASE,
    BASE_IDS,
    KIND,
    LINK_COUNTS,
    TABLE,
    TARGET_COUNTS,
    VERSION,
    PhraseTable,
    Shape,
    describe,
)
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, row_count, take
from storage.tables.keys import group_starts, sort_rows
from storage.tables.table import Table
from storage.tables.tablet import TabletInfo, open_tablet

# A table, and the way from its ids to the new ones.
_Earlier = tuple[Any, Renumbering]


def add_to_phrase_table(
    engine: Engine, stored: Artifact, source: Corpus, target: Corpus, links: Text, out: str
) -> Artifact:
    """`stored` was built by `build_phrase_table` with `prune`, or by this."""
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

    def renumbering(table: PhraseTable) -> Renumbering:
        before = Layout.of(len(table.source), len(table.target), table.max_length)
        return Renumbering(
            before, layout, sources.ids(table.source.words), targets.ids(table.target.words)
        )

    added = old.table.added if isinstance(old.table, LayeredTable) else None
    base = PhraseTable(old.artifact.part(BASE, VERSION)) if added else old
    of_base, of_old = renumbering(base), renumbering(old)
    earlier, earlier_tablets = engine.share((added, of_old)), added.tablets() if added else []
    source = source.numbered(functools.partial(ids_by, sources.ids))
    target = target.numbered(functools.partial(ids_by, targets.ids))
    passes = Extraction(engine, source, target, links, layout)

    pieces = _marked(
        old.artifact.table(LINK_COUNTS).tablets(), passes.count_links(engine.scratch())
    )
    runs, url = engine.bag(pieces).map(_link_counts, earlier), draft.data(LINK_COUNTS)
    link_counts = reduce_to_table(engine, runs, url, combine=add_counts, label="Adding links")

    latest = None
    if earlier_tablets:
        runs, url = engine.bag(earlier_tablets).map(_target_totals, earlier), engine.scratch()
        latest = reduce_to_table(engine, runs, url, combine=_greatest, label="Reading counts")
    by_target = passes.by_target(link_counts, old.reordering)
    totals = engine.share((base.artifact.table(TARGET_COUNTS), of_base))
    runs = by_target.ranges.map(_new_pairs, totals, latest)
    new = reduce_to_table(engine, runs, engine.scratch(), label="Counting phrase pairs")
    by_target.release()

    # Even a table with no pairs has a tablet, which gives its columns.
    runs = engine.bag([*_marked(earlier_tablets, new), None]).map(_pairs, earlier, new)
    group = functools.partial(first_of_phrase, width=layout.source.width)
    by_source = shuffle(
        engine, runs, group=group, expansion=2 * SCORING_EXPANSION, label="Sorting pairs"
    )
    coding = old.table.coding._replace(layout=layout)
    written = engine.gather(by_source.ranges.map(_write, coding, draft.data(TABLE)), "Adding pairs")
    by_source.release()

    draft.parts[BASE], draft.statistics = base.artifact, dict(old.artifact.statistics)
    for name, count in zip(Census._fields[:-1], passes.census, strict=False):
        draft.statistics[name] += count
    finish_table(draft, written)
    for name in "pairs", "source_phrases":
        draft.statistics[name] += base.artifact.statistics[name]
    draft.write_arrays(BASE_IDS, {"source": of_base.sources, "target": of_base.targets})
    describe(draft, sources, targets, Shape(old.max_length, old.score_count, old.reordering))


def _marked(old: list[TabletInfo], new: Table) -> list[tuple[TabletInfo, bool]]:
    return [(info, True) for info in old] + [(info, False) for info in new.tablets()]


def _link_counts(piece: tuple[TabletInfo, bool], earlier: _Earlier) -> Rows:
    (info, is_old), renumbering = piece, earlier[1]
    rows = open_tablet(info).read()
    if is_old:
        rows["key"] = lexicon.renumbered(rows["key"], renumbering.sources, renumbering.targets)
    return rows


def _target_totals(info: TabletInfo, earlier: _Earlier) -> Rows:
    added, renumbering = earlier
    pairs = added.counted(info)
    totals = pairs["values"][:, [TARGET_COUNT, TARGET_TYPES]]
    return _greatest(sort_rows({"key": renumbering.target_keys(pairs["target"]), "totals": totals}))


def _greatest(rows: Rows) -> Rows:
    """An update raises a target phrase's totals only in the pairs that it sees."""
    starts = group_starts(rows["key"])
    return {"key": take(rows["key"], starts), "totals": np.maximum.reduceat(rows["totals"], starts)}


def _new_pairs(occurrences: Range, base: _Earlier, latest: Table | None) -> Rows:
    """With the counts of their target phrases in all the texts."""
    counted, renumbering = base
    pairs = steps.count_pairs(occurrences.rows, renumbering.new)[0]
    targets = np.ascontiguousarray(pairs["key"][:, renumbering.new.source.width :])
    totals = np.zeros((len(targets), 2), np.float32)
    for table, keys in (counted, renumbering.old_targets(targets)), (latest, targets):
        if table:
            rows, starts, stops = table.lookup(keys, ["totals"])
            totals[stops > starts] = rows["totals"][starts[stops > starts]]
    values = pairs["values"]
    values[:, TARGET_COUNT] += totals[:, 0]
    values[:, TARGET_TYPES] = np.maximum(values[:, TARGET_TYPES], totals[:, 1])
    return pairs


def _pairs(piece: tuple[TabletInfo, bool] | None, earlier: _Earlier, new: Table) -> Rows:
    (info, is_old), (added, renumbering) = piece or (None, False), earlier
    if is_old:
        stored = renumbering.pairs(added.counted(info))
        keys = np.hstack([stored["key"], stored["target"]])
        pairs = {"key": keys, "links": stored["links"], "values": stored["values"]}
    else:
        pairs = new.read(info) if info else new.no_rows()
    return pairs | {"is_old": np.full(row_count(pairs), is_old)}


def _write(part: Range, coding: Coding, url: str) -> Written:
    """The added pairs are neither pruned nor ranked, so that later updates can add to them."""
    is_old = part.rows.pop("is_old")
    old, new = (
        steps.with_totals(take(part.rows, rows), coding.layout) for rows in (is_old, ~is_old)
    )
    return Written.of(url, part.index, merged(old, new), coding)
