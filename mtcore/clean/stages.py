"""The passes of `clean`. Each model is fitted by one task, on a sample of bounded size.

read -> screen -> train an aligner on what passed -> judge -> thin out copies -> select -> write

Copies are found twice. At first they are only kept from the aligner. Which of them stays is
settled after judging, so that a bad one does not cost a good one its place.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.clean import exclusion, writing
from mtcore.clean.blocks import Block, read_blocks
from mtcore.clean.duplicates import (
    DUPLICATE,
    NEAR_COPY,
    SAME_SIDES,
    TEMPLATE,
    find_repeats,
    is_repeat,
)
from mtcore.clean.judging import LEAST_PAIRS, Matcher, Screen, language_of, trainable
from mtcore.clean.language import Language
from mtcore.clean.pairs import Pairs, scattered
from mtcore.clean.selection import Domain, select
from mtcore.clean.verdicts import KIND, VERSION, Verdict
from mtcore.corpus.encoded import encode
from mtcore.corpus.text import Text, named_stream, text_of_stream
from mtcore.inputs.lines import join_lines
from mtcore.inputs.splits import Split
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import serve_tables
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.settings import AlignSettings
from mtcore.models.align.train.training import train_model
from mtcore.text.steps.chain import CUTTING
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Rows, concatenate, take
from storage.errors import InputError
from storage.fs import files
from storage.tables.table import Table

REVISION = 2
_SAMPLE_PAIRS, _SAMPLE_BYTES = 30_000, 4 << 20
# How many pairs of each likeness the aligner learns from, and how many are kept.
_TRAINED, _KEPT = (1, 1, 1), (1, 1, 3)
_ALIGNING = AlignSettings(ibm1_iterations=2, hmm_iterations=2)
_LANGUAGE_SHARE = 0.5  # Of a sample, which is enough to tell languages apart

log = logging.getLogger("mtflows")


class Wishes(NamedTuple):
    """`exclude` has sentences of either side. Of the good pairs, the share `keep` stays that is
    most like the two sides `like`. `records` are as in `Bitext`.
    """

    keep_duplicates: bool = False
    exclude: Text | None = None
    like: Sequence[Text] = ()
    keep: float = 1.0
    records: Sequence[Split] = ()


def clean_pairs(
    engine: Engine,
    source: Text,
    target: Text,
    out: str,
    wishes: Wishes = Wishes(),  # noqa: B008
) -> Artifact:
    """Judge each pair of two raw texts. The artifact's text is the pairs worth keeping."""

    def build(draft: Draft) -> None:
        blocks = read_blocks(engine, source, target)
        sample = _sample(engine, blocks, [source, target], _LANGUAGE_SHARE)
        blocks, passed = _screened(engine, blocks, sample, wishes)
        sample = _sample(engine, blocks, passed)
        blocks = _matched(engine, blocks, passed, sample, files.join(draft.url, "model"))
        if not wishes.keep_duplicates:
            repeats = find_repeats(engine, engine.bag(blocks).map(Block.candidates), _KEPT)
            blocks = engine.gather(engine.bag(blocks).map(_thin, repeats), "Dropping copies")
        if wishes.like:
            like = _sample(engine, read_blocks(engine, *wishes.like), wishes.like)
            domain = _fit(engine, "Learning the domain", _fit_domain, sample, like, wishes.keep)
            blocks = select(engine, blocks, domain, wishes.keep)
        written = engine.gather(
            engine.bag(blocks).map(writing.write_block, draft.data()), "Writing"
        )
        writing.finish(draft, written)
        writing.keep_records(engine, draft, wishes.records)

    named = {"exclude": wishes.exclude, "records": Text(wishes.records)}
    texts = {name: text for name, text in named.items() if text and text.lines}
    return engine.stage(
        "clean pairs",
        out,
        kind=KIND,
        version=VERSION,
        revision=REVISION,
        parameters={"keep_duplicates": wishes.keep_duplicates, "steps": CUTTING}
        | dict.fromkeys(texts, True)
        | ({"keep": wishes.keep} if wishes.like else {}),
        inputs=[text.fingerprint for text in (source, target, *texts.values(), *wishes.like)],
        build=build,
    )


def kept_sides(cleaned: Artifact) -> list[Text]:
    """The pairs that were kept, for training on."""
    if not cleaned.statistics["kept_pairs"]:
        counts = ", ".join(
            f"{count:,} {why}" for why, count in cleaned.statistics["dropped"].items()
        )
        raise InputError(
            f"Cleaning dropped every pair: {counts}. Check the input, or leave out --clean."
        )
    return [named_stream(cleaned, side) for side in ("source", "target")]


def _screened(
    engine: Engine, blocks: list[Block], sample: Rows, wishes: Wishes
) -> tuple[list[Block], list[Text]]:
    """Also the tokens of the pairs that the aligner is to learn from."""
    sides = engine.bag([0, 1]).map(_language, engine.share(sample))
    screen = Screen([each for each in engine.gather(sides, "Learning the languages") if each])
    repeats = find_repeats(engine, engine.bag(blocks).map(Block.candidates), _TRAINED)
    excluded = wishes.exclude and exclusion.table_of_sentences(engine, wishes.exclude)
    screening = engine.bag(blocks).map(
        _screen, engine.share(screen), repeats, excluded, wishes.keep_duplicates, engine.scratch()
    )
    screened, sources, targets = zip(*engine.gather(screening, "Screening"), strict=True)
    return list(screened), [text_of_stream(sources), text_of_stream(targets)]


def _language(side: int, sample: Rows) -> Language | None:
    return language_of(_distinct(sample), side)


def _screen(
    block: Block,
    screen: Screen,
    repeats: Table,
    excluded: Table | None,
    keep_duplicates: bool,
    scratch: str,
) -> tuple[Block, StreamPart, StreamPart]:
    pairs, faults = Pairs.of(block.tokens(), block.lines), block.column("verdicts")
    hashes = block.read.column("hashes")
    # Two placeholders, such as <none> and <keine>, are one token and still no copy.
    pairs.identical &= hashes[:, SAME_SIDES] > 0
    verdicts, scores = screen.judge(pairs)
    repeated = np.zeros((len(faults), len(_TRAINED)), np.bool_)
    repeated[faults == Verdict.OK] = is_repeat(block.candidates(), repeats, _TRAINED)
    found = [faults, verdicts, repeated[:, DUPLICATE] * (not keep_duplicates) * Verdict.DUPLICATE]
    if excluded:
        found.append(exclusion.has_either_side(hashes, excluded) * Verdict.EXCLUDED)
    # Of several verdicts, the first in their order counts.
    verdicts = np.ma.masked_equal(found, Verdict.OK).min(0).filled(Verdict.OK).astype(np.uint8)
    trained = (verdicts == Verdict.OK) & trainable(pairs) & ~repeated.any(1)
    source, target = (
        write_part(f"{part_url(scratch, block.index)}-{at}", join_lines(side))
        for at, side in enumerate(pairs.take(trained).texts())
    )
    return block.having(verdicts=verdicts, scores=scores, trained=trained), source, target


def _matched(
    engine: Engine, blocks: list[Block], passed: list[Text], sample: Rows, url: str
) -> list[Block]:
    if passed[0].lines >= LEAST_PAIRS:
        source, target = (encode(engine, side) for side in passed)
        aligner = LineAligner.load(train_model(engine, source, target, url, _ALIGNING))
        matcher = _fit(engine, "Learning the noise", Matcher.fit, sample, engine.share(aligner))
        if matcher:
            with serve_tables(engine, aligner.tables) as serving:
                judging = engine.bag(blocks).map(serving.wrap(_judge), engine.share(matcher))
                return engine.gather(judging, "Judging")
    log.warning(
        "Finding misaligned or truncated pairs takes at least %s distinct pairs to learn "
        "from, and there are fewer. None is dropped for those reasons.",
        LEAST_PAIRS,
    )
    return blocks


def _judge(block: Block, matcher: Matcher) -> Block:
    verdicts, scores = block.column("verdicts"), block.column("scores")
    if len(rows := np.flatnonzero(verdicts == Verdict.OK)):
        verdicts[rows], matches = matcher.judge(block.with_neighbours(), rows + block.own.start)
        scores[rows] = np.minimum(scores[rows], matches)
    return block.having(verdicts=verdicts, scores=scores)


def _thin(block: Block, repeats: Table) -> Block:
    verdicts, repeated = block.column("verdicts"), is_repeat(block.candidates(), repeats, _KEPT)
    verdicts[verdicts == Verdict.OK] = np.select(
        [repeated[:, NEAR_COPY], repeated[:, TEMPLATE]], [Verdict.NEAR_COPY, Verdict.BOILERPLATE]
    )
    return block.having(verdicts=verdicts)


def _sample(engine: Engine, blocks: list[Block], sides: Sequence[Text], part: float = 1) -> Rows:
    """Usable pairs from all over the blocks, which have about as many of those as `sides` do."""
    lines, size = max(sides[0].lines, 1), max(sides[0].size + sides[1].size, 1)
    share = part * min(_SAMPLE_PAIRS / lines, _SAMPLE_BYTES / size)
    return concatenate(engine.gather(engine.bag(blocks).map(_sampled, share), "Sampling"))


def _sampled(block: Block, share: float) -> Rows:
    (source, target), found = block.tokens(), block.found.rows()
    usable = found.get("trained", found["verdicts"] == Verdict.OK)
    rows = {"source": source, "target": target, "line": block.lines}
    return take(rows, usable & (scattered(block.lines) < share))


def _fit(engine: Engine, label: str, fit: Callable[..., Any], sample: Rows, *more: Any) -> Any:
    (fitted,) = engine.gather(engine.bag([sample]).map(_distinct).map(fit, *more), label)
    return fitted


def _distinct(sample: Rows) -> Pairs:
    """A line that recurs would otherwise vote for itself."""
    texts = list(zip(sample["source"].to_bytes(), sample["target"].to_bytes(), strict=True))
    rows = np.sort(np.fromiter({text: row for row, text in enumerate(texts)}.values(), np.int64))
    sample = take(sample, rows)
    pairs = Pairs.of([sample["source"], sample["target"]], sample["line"])
    return pairs.take(trainable(pairs))


def _fit_domain(crawl: Pairs, like: Rows, share: float) -> Domain:
    texts = map(concatenate, zip(crawl.texts(), (like["source"], like["target"]), strict=True))
    pairs = Pairs.of(list(texts), np.append(crawl.lines, like["line"]))
    return Domain.fit(pairs, np.arange(len(pairs.lines)) >= len(crawl.lines), share)
