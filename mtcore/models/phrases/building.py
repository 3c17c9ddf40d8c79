"""Builds a phrase table in three shuffles: by word pair, by target phrase, by source phrase."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Corpus
from mtcore.corpus.text import Text
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, Shuffled, add_counts, reduce_to_table, shuffle
from mtcore.models.align.links.pharaoh import read_links
from mtcore.models.phrases import extraction, lexicon, steps
from mtcore.models.phrases.coding import Coding
from mtcore.models.phrases.layout import COST_PRECISION, Layout, first_of_phrase
from mtcore.models.phrases.packed import write_pairs
from mtcore.models.phrases.pruning import (
    LEAST_TARGET_COUNT,
    PRUNED_PRECISION,
    counted_worths,
    usual_worth,
)
from mtcore.models.phrases.scoring import COUNT_BINS
from mtcore.models.phrases.settings import LONGEST_SENTENCE, PhraseSettings
from mtcore.models.phrases.smoothing import discounts
from mtcore.models.phrases.table import (
    KIND,
    LINK_COUNTS,
    PROBABILITIES,
    TABLE,
    TARGET_COUNTS,
    VERSION,
    Shape,
    describe,
)
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, row_count, take
from storage.errors import InputError
from storage.fs import files
from storage.tables.keys import group_starts
from storage.tables.table import Table, tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet

# Larger blocks combine a little more, but their sorts fall out of the processor's cache.
BLOCK_OCCURRENCES = 1_000_000
LEXICON_BYTES_PER_TOKEN = 200
# A step's peak memory over the bytes of the rows that it reads or makes.
EXTRACTION_EXPANSION = 3.5
COUNTING_EXPANSION = 5.5
SCORING_EXPANSION = 4.0


class Census(NamedTuple):
    sentence_pairs: int
    empty_pairs: int
    long_pairs: int
    occurrences: int
    density: float  # the most occurrences for each source token in any block

    def plus(self, other: "Census") -> "Census":
        sums = np.add(self[:-1], other[:-1]).tolist()
        return Census._make([*sums, max(self.density, other.density)])


def build_phrase_table(
    engine: Engine,
    source: Corpus,
    target: Corpus,
    links: Text,
    out: str,
    settings: PhraseSettings = PhraseSettings(),  # noqa: B008
) -> Artifact:
    """Extract and score the phrase pairs that are consistent with the Pharaoh `links`."""
    if not 0 < source.lines == target.lines == links.lines:
        raise InputError(
            f"The source has {source.lines:,} lines, the target {target.lines:,} and the links "
            f"{links.lines:,}. All three must have text, and match line for line."
        )
    with engine.output(out):
        return engine.stage(
            "phrases",
            out,
            kind=KIND,
            version=VERSION,
            parameters=dataclasses.asdict(settings),
            inputs=[source.fingerprint, target.fingerprint, links.fingerprint],
            build=functools.partial(_build, engine, source, target, links, settings),
        )


@dataclasses.dataclass
class Extraction:
    """The passes over a linked corpus. Its blocks' ids are those of `layout`."""

    engine: Engine
    source: Corpus
    target: Corpus
    links: Text
    layout: Layout

    def _blocks(self, tokens: float) -> Bag:
        sides: list[Corpus | Text] = [self.source, self.target, self.links]
        return encoded.blocks(self.engine, sides, max(int(tokens), 1))

    @functools.cached_property
    def _wide_blocks(self) -> Bag:
        return self._blocks(
            min(self.engine.task_bytes / LEXICON_BYTES_PER_TOKEN, BLOCK_OCCURRENCES)
        )

    @functools.cached_property
    def census(self) -> Census:
        counted = self._wide_blocks.map(_census, self.links, self.layout)
        return self.engine.fold(counted, Census.plus, "Checking links")

    def count_links(self, url: str) -> Table:
        runs = self._wide_blocks.map(_count_links, self.links)
        return reduce_to_table(self.engine, runs, url, combine=add_counts, label="Counting links")

    def by_target(self, link_counts: Table, reordering: str) -> Shuffled:
        """The occurrences of phrase pairs, in ranges of whole target phrases."""
        engine, layout = self.engine, self.layout
        row_bytes = 8 * (layout.occurrence_width + 1) * EXTRACTION_EXPANSION
        occurrences = min(engine.task_bytes / row_bytes, BLOCK_OCCURRENCES)
        blocks = self._blocks(occurrences / (self.census.density or 1))
        return shuffle(
            engine,
            blocks.map(_extract, self.links, link_counts, layout, reordering),
            combine=add_counts,
            group=functools.partial(first_of_phrase, width=layout.target.width),
            expansion=COUNTING_EXPANSION,
            compress=True,
            label="Extracting phrases",
        )


class Written(NamedTuple):
    tablet: TabletInfo
    pairs: int
    source_phrases: int

    @staticmethod
    def of(url: str, index: int, pairs: Rows, coding: Coding) -> "Written":
        tablet = write_pairs(tablet_url(url, index), pairs, coding)
        return Written(tablet, row_count(pairs), len(group_starts(pairs["key"])))


def finish_table(draft: Draft, written: Sequence[Written]) -> None:
    tablets, pairs, source_phrases = zip(*written, strict=True)
    write_table(draft.data(TABLE), tablets)
    draft.statistics |= {"pairs": sum(pairs), "source_phrases": sum(source_phrases)}


def _build(
    engine: Engine,
    source: Corpus,
    target: Corpus,
    links: Text,
    settings: PhraseSettings,
    draft: Draft,
) -> None:
    layout = Layout.of(len(source.vocabulary), len(target.vocabulary), settings.max_length)
    passes = Extraction(engine, source, target, links, layout)
    census = passes.census
    if not census.occurrences:
        raise InputError(
            f"{links.locate(0)}: these links give no phrase pair. There must be links "
            f"in some sentence pair of up to {LONGEST_SENTENCE} words a side."
        )
    least_worth = usual_worth(census.occurrences) if settings.prune else None
    link_counts = passes.count_links(
        draft.data(LINK_COUNTS) if settings.prune else engine.scratch()
    )
    by_target = passes.by_target(link_counts, settings.reordering)
    least_count = 1 if least_worth is None else LEAST_TARGET_COUNT
    targets = _TargetCounts(draft.data(TARGET_COUNTS), least_count) if settings.prune else None
    by_source, seen = _by_source(engine, by_target, layout, targets)
    coding = Coding(layout, COST_PRECISION if least_worth is None else PRUNED_PRECISION)
    url = draft.data(TABLE)
    written = by_source.ranges.map(_write_range, settings.limit, least_worth, coding, url)
    finish_table(draft, engine.gather(written, "Storing phrase pairs"))
    draft.statistics |= {"precision": coding.precision, "least_worth": least_worth}
    by_source.release()

    score_count = PROBABILITIES + len(COUNT_BINS) * settings.count_bins
    shape = Shape(settings.max_length, score_count, settings.reordering)
    describe(draft, source.vocabulary, target.vocabulary, shape)
    by_count, backoff = discounts(settings.smoothing, seen)
    draft.statistics |= dict(zip(Census._fields[:-1], census, strict=False))
    draft.statistics |= {"extracted_pairs": int(seen[0]), "discounts": by_count, "backoff": backoff}


class _TargetCounts(NamedTuple):
    """Where the counts of target phrases are kept for updates, and the least that is."""

    url: str
    least: int


def _by_source(
    engine: Engine, by_target: Shuffled, layout: Layout, targets: _TargetCounts | None
) -> tuple[Shuffled, np.ndarray]:
    """The distinct pairs in ranges of whole source phrases, and their counts of counts."""
    notes = engine.scratch()
    by_source = shuffle(
        engine,
        by_target.waves.map(_count_pairs, layout, targets, notes),
        group=functools.partial(first_of_phrase, width=layout.source.width),
        expansion=SCORING_EXPANSION,
        compress=True,
        label="Counting phrase pairs",
    )
    ranges = range(len(by_target.boundaries) + 1)
    by_target.release()
    noted = (json.loads(files.read_bytes(files.join(notes, str(index)))) for index in ranges)
    seen, tablets = zip(*noted, strict=True)
    if targets:
        write_table(targets.url, [TabletInfo.of_json(targets.url, each) for each in tablets])
    return by_source, np.sum(seen, axis=0)


def _trainable(block: encoded.Block, text: Text) -> tuple[extraction.Block, np.ndarray]:
    """The pairs to train on, with the lengths of all pairs."""
    source, target, lines = block.sides
    lengths = np.column_stack([source.lengths, target.lengths])
    links = read_links(lines, lengths, lambda row: text.locate(block.first_line + row))
    kept = (lengths.min(axis=1) > 0) & (lengths.max(axis=1) <= LONGEST_SENTENCE)
    sides = (
        (source, target, links) if kept.all() else (take(s, kept) for s in (source, target, links))
    )
    return extraction.Block._make(array for side in sides for array in side), lengths


def _census(block: encoded.Block, links: Text, layout: Layout) -> Census:
    pairs, lengths = _trainable(block, links)
    empty = int(np.count_nonzero(lengths.min(axis=1) == 0))
    long = len(lengths) - empty - (len(pairs.link_offsets) - 1)
    found = steps.count_occurrences(pairs, layout)
    return Census(len(lengths), empty, long, found, found / max(len(pairs.source), 1))


def _count_links(block: encoded.Block, links: Text) -> Rows:
    return lexicon.count_links(_trainable(block, links)[0])


def _extract(
    block: encoded.Block,
    links: Text,
    words: Table,
    layout: Layout,
    reordering: str,
) -> Rows:
    pairs = _trainable(block, links)[0]
    costs = lexicon.word_costs(pairs, words)
    return steps.extract_occurrences(pairs, costs, layout, reordering)


def _count_pairs(
    occurrences: Range, layout: Layout, targets: _TargetCounts | None, notes: str
) -> Rows:
    """The range's counts of counts, and its tablet of target counts, are noted in that folder."""
    tablet = None
    if targets:
        rows = steps.target_counts(occurrences.rows, layout, targets.least)
        url = tablet_url(targets.url, occurrences.index)
        tablet = write_tablet(url, rows, codec="zstd").to_json(targets.url)
    pairs, seen = steps.count_pairs(occurrences.rows, layout)
    note = json.dumps([seen.tolist(), tablet]).encode()
    files.write_bytes(files.join(notes, str(occurrences.index)), note)
    return pairs


def _write_range(
    part: Range, limit: int, least_worth: float | None, coding: Coding, url: str
) -> Written:
    pairs = steps.ranked(steps.with_totals(part.rows, coding.layout), limit)
    if least_worth is not None:
        pairs = take(pairs, counted_worths(pairs, coding.layout) >= least_worth)
    return Written.of(url, part.index, pairs, coding)
