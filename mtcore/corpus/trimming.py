"""The "corpus" artifact: the pairs to train on, and perhaps a dev set that is held out of them.

In the streams "source" and "target" a pair that is left out is two empty lines, so that lines
keep their numbers. "monolingual" is the text for a language model. "dev-source" and "dev-target"
are lines as they were given.
"""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from mtcore.corpus import compressed
from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.rawtext import load_steps
from mtcore.corpus.text import Text, named_stream
from mtcore.corpus.vocabulary import split_tokens
from mtcore.inputs.lines import join_lines
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.text.steps.chain import LEARNED, Steps
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, take, take_spans
from storage.errors import InputError
from storage.fs import files

KIND = "corpus"
VERSION = 2

MOST_RATIO = 9
MOST_DEV_PAIRS, LEAST_DEV_PAIRS = 1000, 100
# The corpus gives up at most one pair in this many.
DEV_SHARE = 20
_LONGEST_DEV_SENTENCE = 50
_MOST_BLOCK_TOKENS = 1_000_000
_BYTES_PER_TOKEN = 250  # of both sides, as Python strings too


class NothingToTrainOn(InputError):
    """Every pair was left out."""


class CorpusSide(NamedTuple):
    """One language's text as it was given and as tokens, and its text processor if those differ."""

    given: Text
    tokens: Text
    processor: Artifact | None = None


class _Candidates(NamedTuple):
    """The lines whose hashes are lowest. As a corpus grows, no line that was trained on joins."""

    usable: int
    hashes: np.ndarray
    lines: np.ndarray


class _Lengths:
    def __init__(self, block: Block, max_length: int) -> None:
        self.source, self.target = (np.diff(split_tokens(side).offsets) for side in block.sides[:2])
        shorter = np.minimum(self.source, self.target)
        self.longer = np.maximum(self.source, self.target)
        self.empty = shorter == 0
        self.long = ~self.empty & (self.longer > max_length)
        self.uneven = ~self.empty & ~self.long & (self.longer > MOST_RATIO * shorter)
        self.usable = ~(self.empty | self.long | self.uneven)


def trim_corpus(
    engine: Engine,
    source: CorpusSide,
    target: CorpusSide,
    out: str,
    max_length: int,
    hold_out: bool,
    own_lines: int | None = None,
) -> Artifact:
    """Truecase the pairs, and leave out those that are empty, too long or too uneven.

    With `own_lines`, only so many lines at the start may be held out.
    """
    sides = source, target
    processors = [side.processor for side in sides if side.processor]

    def build(draft: Draft) -> None:
        texts = [side.tokens for side in sides]
        own = [text.head(own_lines) for text in texts] if own_lines else texts
        held = _choose_dev_set(engine, own, max_length) if hold_out else np.empty(0, np.int64)
        texts += [side.given for side in sides] if len(held) else []
        casing = engine.share([Steps(LEARNED, load_steps(each).usage) for each in processors])
        trimmed = _blocks(engine, texts).map(
            _trim_block, casing, held.tolist(), max_length, draft.data()
        )
        found = engine.fold_by_key(trimmed, operator.add, "Trimming")
        parts = {name: each for name, each in found.items() if isinstance(each, list)}
        draft.statistics = {name: count for name, count in found.items() if name not in parts}
        if not draft.statistics["training_pairs"]:
            raise NothingToTrainOn(
                f"No pair of {source.given.name} and {target.given.name} can be trained on: each "
                f"has an empty side, over {max_length} words (--max-length), or one side over "
                f"{MOST_RATIO} times as long as the other."
            )
        draft.write_arrays("streams", {name: np.array(own) for name, own in parts.items()})

    return engine.stage(
        "trim",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"max_length": max_length, "hold_out": hold_out}
        | ({"own_lines": own_lines} if own_lines else {}),
        inputs=[side.given.fingerprint for side in sides]
        + [each.fingerprint for each in processors],
        build=build,
    )


def stream(corpus: Artifact, name: str) -> Text:
    if corpus.version == 1:
        return named_stream(corpus, name)
    return compressed.text_of_files(corpus.data(name), corpus.arrays("streams")[name].tolist())


def _choose_dev_set(engine: Engine, texts: Sequence[Text], max_length: int) -> np.ndarray:
    candidates = _blocks(engine, texts).map(_candidates, max_length)
    usable, _, lines = engine.fold(candidates, _merge, "Choosing a dev set")
    lines = lines[: usable // DEV_SHARE]
    return np.sort(lines) if len(lines) >= LEAST_DEV_PAIRS else lines[:0]


def _candidates(block: Block, max_length: int) -> _Candidates:
    lengths = _Lengths(block, max_length)
    rows = np.flatnonzero(lengths.usable & (lengths.longer <= _LONGEST_DEV_SENTENCE))
    sentences = (b" ".join(line.split()) for line in take(block.sides[0], rows).to_bytes())
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, sentences), np.uint64)
    return _lowest(int(lengths.usable.sum()), hashes, rows + block.first_line)


def _merge(first: _Candidates, second: _Candidates) -> _Candidates:
    hashes, lines = np.append(first.hashes, second.hashes), np.append(first.lines, second.lines)
    return _lowest(first.usable + second.usable, hashes, lines)


def _lowest(usable: int, hashes: np.ndarray, lines: np.ndarray) -> _Candidates:
    """Of a sentence that recurs, only the first line."""
    order = np.argsort(lines)
    lowest, firsts = np.unique(hashes[order], return_index=True)
    return _Candidates(usable, lowest[:MOST_DEV_PAIRS], lines[order][firsts[:MOST_DEV_PAIRS]])


def _trim_block(
    block: Block, casing: list[Steps], held: list[int], max_length: int, folder: str
) -> dict[str, int | list[list[int]]]:
    """The block's counts, and its part of each stream."""
    lengths = _Lengths(block, max_length)
    is_dev = np.isin(np.arange(len(lengths.usable)) + block.first_line, held)
    kept = lengths.usable & ~is_dev
    sides = list(block.sides[:2])
    for at, steps in enumerate(casing):
        sides[at] = Ragged.of_strings(steps.tokens(sides[at].to_strings()))
    streams = {
        "source": _blanked(sides[0], kept),
        "target": _blanked(sides[1], kept),
        "monolingual": take(sides[1], ~lengths.empty & ~is_dev),
        "dev-source": take(block.sides[-2], is_dev),
        "dev-target": take(block.sides[-1], is_dev),
    }
    counts = {
        "pairs": len(kept),
        "training_pairs": kept.sum(),
        "empty_pairs": lengths.empty.sum(),
        "long_pairs": lengths.long.sum(),
        "uneven_pairs": lengths.uneven.sum(),
        "held_out_pairs": is_dev.sum(),
        "source_tokens": lengths.source[kept].sum(),
        "target_tokens": lengths.target[kept].sum(),
    }
    parts = {
        name: [compressed.write_file(files.join(folder, name), block.index, join_lines(lines))]
        for name, lines in streams.items()
    }
    return {name: int(count) for name, count in counts.items()} | parts


def _blanked(lines: Ragged, kept: np.ndarray) -> Ragged:
    starts = lines.offsets[:-1]
    return take_spans(lines.data, starts, np.where(kept, lines.offsets[1:], starts))


def _blocks(engine: Engine, texts: Sequence[Text]) -> Bag:
    return blocks(engine, texts, min(engine.task_bytes // _BYTES_PER_TOKEN, _MOST_BLOCK_TOKENS))
