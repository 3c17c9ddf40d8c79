"""The stages of `clean`. Each model is fitted by one task, on a sample of bounded size.

tokenize -> find duplicates -> screen -> train an aligner on what passed -> judge and write
"""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mtcore.clean import stored
from mtcore.clean.duplicates import find_duplicates, is_duplicate
from mtcore.clean.judging import LEAST_PAIRS, Judged, Matcher, Screen, trainable
from mtcore.clean.pairs import Pairs, scattered, tokenize
from mtcore.clean.verdicts import KIND, VERSION, Verdict
from mtcore.corpus.encoded import Block, blocks, encode
from mtcore.corpus.text import Text, text_of_stream
from mtcore.inputs.lines import join_lines
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import serve_tables
from mtcore.mapreduce.spill import Spill, spill
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.settings import AlignSettings
from mtcore.models.align.train.training import train_model
from mtcore.text.steps.chain import CUTTING
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Ragged, Rows, concatenate, take
from storage.errors import InputError
from storage.fs import files
from storage.tables.table import Table

REVISION = 1
_SAMPLE_PAIRS, _SAMPLE_BYTES = 30_000, 4 << 20
_BYTES_PER_TOKEN = 1500  # A task's memory for each token of its block's source
_MOST_BLOCK_TOKENS = 200_000

log = logging.getLogger("mtflows")


class _Screened(NamedTuple):
    """What the screen found in one block."""

    judged: Spill  # The columns of `Judged`
    passed: list[StreamPart]  # Each side's tokens, of the pairs that the aligner is trained on


def clean_pairs(
    engine: Engine,
    source: Text,
    target: Text,
    out: str,
    keep_duplicates: bool = False,
) -> Artifact:
    """Judge each pair of two raw texts. The artifact's text is the pairs worth keeping."""

    def build(draft: Draft) -> None:
        tokens = [_tokenized(engine, text) for text in (source, target)]
        size = min(engine.task_bytes // _BYTES_PER_TOKEN, _MOST_BLOCK_TOKENS)
        pairs = blocks(engine, [*tokens, source, target], size)
        screen = _fit(engine, tokens, size, "Learning the languages", Screen.fit)
        screening = pairs.map(
            _screen, engine.share(screen), find_duplicates(engine, pairs), engine.scratch()
        )
        screened: list[_Screened] = engine.gather(screening, "Screening")
        passed = [text_of_stream([block.passed[at] for block in screened]) for at in (0, 1)]
        _match(engine, pairs, screened, passed, size, keep_duplicates, draft)

    return engine.stage(
        "clean pairs",
        out,
        kind=KIND,
        version=VERSION,
        revision=REVISION,
        parameters={"keep_duplicates": keep_duplicates, "steps": CUTTING},
        inputs=[source.fingerprint, target.fingerprint],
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
    return [text_of_stream(stored.parts_of(cleaned, side)) for side in ("source", "target")]


def _tokenized(engine: Engine, text: Text) -> Text:
    parts = blocks(engine, [text], _MOST_BLOCK_TOKENS).map(_tokenize, engine.scratch())
    return text_of_stream(engine.gather(parts, "Tokenizing"))


def _tokenize(block: Block, scratch: str) -> StreamPart:
    return write_part(
        part_url(scratch, block.index), join_lines(tokenize(block.sides[0].to_strings()))
    )


def _match(
    engine: Engine,
    pairs: Bag,
    screened: list[_Screened],
    passed: list[Text],
    block_tokens: int,
    keep_duplicates: bool,
    draft: Draft,
) -> None:
    aligner, matcher = None, None
    if passed[0].lines >= LEAST_PAIRS:
        corpora, url = [encode(engine, side) for side in passed], files.join(draft.url, "model")
        aligner = LineAligner.load(
            train_model(engine, corpora[0], corpora[1], url, AlignSettings())
        )
        matcher = _fit(
            engine, passed, block_tokens, "Learning the noise", Matcher.fit, engine.share(aligner)
        )
    if matcher is None:
        log.warning(
            "Finding misaligned or truncated pairs takes at least %s distinct pairs to learn "
            "from, and there are fewer. None is dropped for those reasons.",
            LEAST_PAIRS,
        )
    earlier = engine.share([block.judged for block in screened])
    with serve_tables(engine, aligner.tables if aligner else []) as serving:
        written = pairs.map(
            serving.wrap(_judge), earlier, engine.share(matcher), keep_duplicates, draft.data()
        )
        stored.finish(draft, engine.gather(written, "Judging"))


def _fit(
    engine: Engine,
    tokens: list[Text],
    block_tokens: int,
    label: str,
    fit: Callable[..., Any],
    *arguments: Any,
) -> Any:
    """`fit(sample, *arguments)`, on lines that are spread over the whole text."""
    size = max(sum(side.size for side in tokens), 1)
    share = min(_SAMPLE_PAIRS / tokens[0].lines, _SAMPLE_BYTES / size)
    sampled = engine.gather(blocks(engine, tokens, block_tokens).map(_sample, share), "Sampling")
    (fitted,) = engine.gather(
        engine.bag([concatenate(sampled)]).map(_distinct).map(fit, *arguments), label
    )
    return fitted


def _lines(block: Block) -> np.ndarray:
    return block.first_line + np.arange(block.sides[0].rows)


def _sample(block: Block, share: float) -> Rows:
    lines = _lines(block)
    rows = {"source": block.sides[0], "target": block.sides[1], "line": lines}
    return take(rows, scattered(lines) < share)


def _distinct(sample: Rows) -> Pairs:
    """A line that recurs would otherwise vote for itself."""
    texts = list(zip(sample["source"].to_bytes(), sample["target"].to_bytes(), strict=True))
    rows = np.sort(np.fromiter({text: row for row, text in enumerate(texts)}.values(), np.int64))
    sample = take(sample, rows)
    pairs = Pairs.of([sample["source"], sample["target"]], sample["line"])
    return pairs.take(trainable(pairs))


def _screen(block: Block, screen: Screen, duplicates: Table, scratch: str) -> _Screened:
    pairs = Pairs.of(block.sides[:2], _lines(block))
    verdicts, scores = screen.judge(pairs)
    verdicts[(verdicts == Verdict.OK) & is_duplicate(block, duplicates)] = Verdict.DUPLICATE
    passed = pairs.take((verdicts == Verdict.OK) & trainable(pairs)).texts()
    url = part_url(scratch, block.index)
    parts = [write_part(f"{url}-{at}", join_lines(side)) for at, side in enumerate(passed)]
    return _Screened(spill(url, Judged(verdicts, scores)._asdict()), parts)


def _judge(
    block: Block, screened: list[Spill], matcher: Matcher | None, keep_duplicates: bool, folder: str
) -> stored.Written:
    verdicts, scores = (screened[block.index].column(name).copy() for name in Judged._fields)
    repeated = verdicts == Verdict.DUPLICATE
    if keep_duplicates:
        verdicts[repeated] = Verdict.OK
    else:
        scores[repeated] = 0
    rows = np.flatnonzero(verdicts == Verdict.OK)
    if matcher and len(rows):
        tokens: list[Ragged] = [take(side, rows) for side in block.sides[:2]]
        verdicts[rows], matches = matcher.judge(Pairs.of(tokens, _lines(block)[rows]))
        scores[rows] = np.minimum(scores[rows], matches)
    return stored.write_block(
        folder, block.index, block.first_line, block.sides[2:], verdicts, scores
    )
