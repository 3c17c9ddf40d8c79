"""Builds a phrase table in three shuffles: by word pair, by target phrase, by source phrase."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Corpus
from mtcore.corpus.text import Text
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, add_counts, reduce_to_table, shuffle
from mtcore.models.align.links.pharaoh import read_links
from mtcore.models.phrases import extraction, lexicon, steps
from mtcore.models.phrases.layout import Layout, first_of_phrase
from mtcore.models.phrases.scoring import Discounts
from mtcore.models.phrases.settings import LONGEST_SENTENCE, PhraseSettings
from mtcore.models.phrases.smoothing import discounts
from mtcore.models.phrases.table import KIND, TABLE, VERSION, Shape, describe
from storage.artifacts.artifact import Artifact, Draft
from storage.columns import Rows, take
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
SCORING_EXPANSION = 3.5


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
            build=_Builder(engine, source, target, links, settings).build,
        )


@dataclasses.dataclass
class _Builder:
    engine: Engine
    source: Corpus
    target: Corpus
    links: Text
    settings: PhraseSettings

    @functools.cached_property
    def words(self) -> tuple[int, int]:
        return len(self.source.vocabulary), len(self.target.vocabulary)

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout.of(*self.words, self.settings.max_length)

    def blocks(self, tokens: float) -> Bag:
        sides: list[Corpus | Text] = [self.source, self.target, self.links]
        return encoded.blocks(self.engine, sides, max(int(tokens), 1))

    def build(self, draft: Draft) -> None:
        engine, layout = self.engine, self.layout
        blocks = self.blocks(min(engine.task_bytes / LEXICON_BYTES_PER_TOKEN, BLOCK_OCCURRENCES))
        census = engine.fold(blocks.map(_census, self.links, layout), Census.plus, "Checking links")
        if not census.occurrences:
            raise InputError(
                f"{self.links.locate(0)}: these links give no phrase pair. There must be links "
                f"in some sentence pair of up to {LONGEST_SENTENCE} words a side."
            )
        runs = blocks.map(_count_links, self.links)
        words = reduce_to_table(
            engine, runs, engine.scratch(), combine=add_counts, label="Counting links"
        )

        row_bytes = 8 * (layout.occurrence_width + 1) * EXTRACTION_EXPANSION
        blocks = self.blocks(min(engine.task_bytes / row_bytes, BLOCK_OCCURRENCES) / census.density)
        runs = blocks.map(_extract, self.links, words, layout, self.settings)
        pairs, source_phrases, table = self.score(runs, draft.data(TABLE))

        shape = Shape(
            self.settings.max_length, steps.score_count(self.settings), self.settings.reordering
        )
        describe(draft, self.source.vocabulary, self.target.vocabulary, shape)
        draft.statistics |= dict(zip(Census._fields[:-1], census, strict=False))
        draft.statistics |= {
            "extracted_pairs": pairs,
            "pairs": table.rows,
            "source_phrases": source_phrases,
        }

    def score(self, runs: Bag, url: str) -> tuple[int, int, Table]:
        """Returns the numbers of distinct pairs and source phrases, with the table."""
        engine, layout = self.engine, self.layout
        by_target = shuffle(
            engine,
            runs,
            combine=add_counts,
            group=functools.partial(first_of_phrase, width=layout.target.width),
            expansion=COUNTING_EXPANSION,
            label="Extracting phrases",
        )
        tallies = engine.scratch()
        by_source = shuffle(
            engine,
            by_target.ranges.map(_count_pairs, layout, tallies),
            group=functools.partial(first_of_phrase, width=layout.source.width),
            expansion=SCORING_EXPANSION,
            label="Counting phrase pairs",
        )
        ranges = range(len(by_target.boundaries) + 1)
        by_target.release()
        stored = [files.read_bytes(files.join(tallies, str(index))) for index in ranges]
        seen = np.sum([np.frombuffer(tally, np.int64) for tally in stored], axis=0)
        smoothing = discounts(self.settings.smoothing, seen)
        scored = by_source.ranges.map(_score_pairs, layout, smoothing, self.settings, url)
        tablets, phrases = zip(*engine.gather(scored, "Scoring phrase pairs"), strict=True)
        by_source.release()
        return int(seen[0]), sum(phrases), write_table(url, tablets)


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
    settings: PhraseSettings,
) -> Rows:
    pairs = _trainable(block, links)[0]
    costs = lexicon.word_costs(pairs, words)
    return steps.extract_occurrences(pairs, costs, layout, settings.reordering)


def _count_pairs(occurrences: Range, layout: Layout, tallies: str) -> Rows:
    """Smoothing needs every range's counts of counts, which are left in the folder `tallies`."""
    pairs, seen = steps.count_pairs(occurrences.rows, layout)
    files.write_bytes(files.join(tallies, str(occurrences.index)), seen)
    return pairs


def _score_pairs(
    pairs: Range, layout: Layout, smoothing: Discounts, settings: PhraseSettings, url: str
) -> tuple[TabletInfo, int]:
    rows = steps.score_pairs(pairs.rows, layout, smoothing, settings)
    return write_tablet(tablet_url(url, pairs.index), rows), len(group_starts(rows["key"]))
