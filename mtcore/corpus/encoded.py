"""A corpus: a text as int32 ids.

One pass gives each block ids of its own and folds the blocks' words into the vocabulary. A later
read maps a block's few distinct words to the vocabulary's ids, so no token is hashed twice.
"""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mtcore.corpus.lines import MAX_TOKEN_BYTES, token_too_long
from mtcore.corpus.text import Text, TextBlock, even_cuts
from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies, split_tokens
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.spill import Spill, spill
from storage.columns import Ragged, concatenate, offsets_of
from storage.fs import files

_MOST_PIECE_BYTES, _LEAST_PIECE_BYTES = 8 << 20, 1 << 18
_MEMORY_PER_BYTE = 16
_LEAST_BLOCK_TOKENS = 20_000
_BYTES_PER_TOKEN = 5


class Block(NamedTuple):
    """The same lines of each side: ids for a corpus, bytes for a text."""

    index: int  # type: ignore[assignment]
    first_line: int
    sides: tuple[Ragged, ...]


class _Piece(NamedTuple):
    """Lines in scratch: the column "ids" numbers the rows of the column "words"."""

    first_line: int
    lines: int
    tokens: int
    file: Spill


_Encoded = tuple[Vocabulary, list[_Piece]]


class Corpus:
    """Encodes its text when its words are first asked for, so a skipped stage pays nothing."""

    def __init__(self, engine: Engine, text: Text) -> None:
        self._engine = engine
        self.text = text
        self.fingerprint = text.fingerprint
        self.lines = text.lines

    @property
    def vocabulary(self) -> Vocabulary:
        return self._encoded[0]

    @property
    def tokens(self) -> int:
        return int(self.vocabulary.counts.sum())

    @functools.cached_property
    def shared_vocabulary(self) -> Any:
        """The vocabulary, as an argument of `Bag.map`."""
        return self._engine.share(self.vocabulary)

    @functools.cached_property
    def _encoded(self) -> _Encoded:
        engine = self._engine
        if not self.lines:
            return Vocabulary.of_words(Ragged.of_bytes([])), []
        share = max(-(-self.text.size // engine.slots), _LEAST_PIECE_BYTES)
        size = min(share, _MOST_PIECE_BYTES, engine.task_bytes // _MEMORY_PER_BYTE)
        pieces = engine.bag(self.text.blocks(size)).map(_encode_block, engine.scratch())
        vocabulary, written = engine.fold(pieces, _merge, "Finding the words")
        return vocabulary, sorted(written, key=lambda piece: piece.first_line)

    @functools.cached_property
    def _first_lines(self) -> np.ndarray:
        return offsets_of([piece.lines for piece in self._encoded[1]])

    def cuts(self, block_tokens: int, least: int) -> np.ndarray:
        """Line numbers about `block_tokens` apart, where the end of a line counts as a token."""
        sizes = offsets_of([piece.tokens + piece.lines for piece in self._encoded[1]])
        size = _even_size(int(sizes[-1]), block_tokens, least, self._engine.slots)
        return even_cuts(sizes, self._first_lines, size)

    def block(self, start: int, stop: int) -> list[tuple[Spill, int, int]]:
        first = np.searchsorted(self._first_lines, start, "right") - 1
        return [
            (piece.file, max(start - piece.first_line, 0), stop - piece.first_line)
            for piece in self._encoded[1][first : np.searchsorted(self._first_lines, stop)]
        ]


def encode(engine: Engine, text: Text) -> Corpus:
    return Corpus(engine, text)


def blocks(
    engine: Engine,
    sides: Sequence[Corpus | Text],
    block_tokens: int,
    least: int = _LEAST_BLOCK_TOKENS,
) -> Bag:
    """A bag of `Block`s, in each of which the first side has about `block_tokens` or fewer.

    Fewer than `least` tokens are not worth a task of their own.
    """
    first = sides[0]
    if isinstance(first, Corpus):
        cuts = first.cuts(block_tokens, least)
    else:
        size = _even_size(first.size // _BYTES_PER_TOKEN + 1, block_tokens, least, engine.slots)
        cuts = first.cuts(size * _BYTES_PER_TOKEN)
    plans = [
        (index, start, [side.block(start, stop) for side in sides])
        for index, (start, stop) in enumerate(pairwise(cuts.tolist()))
    ]
    shared = [side.shared_vocabulary if isinstance(side, Corpus) else None for side in sides]
    return engine.bag(plans).map(_read_block, *shared)


def _even_size(total: int, most: int, least: int, slots: int) -> int:
    """A block size that gives every worker as many blocks."""
    count = max(-(-total // (max(most, 1) * slots)), 1) * slots
    return max(-(-total // count), min(least, most))


def _encode_block(block: TextBlock, scratch: str) -> _Encoded:
    words, offsets = split_tokens(block.read())
    buffers = [None, pa.py_buffer(words.offsets), pa.py_buffer(words.data)]
    encoded = pa.Array.from_buffers(pa.large_binary(), words.rows, buffers).dictionary_encode()
    ids = np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, words.rows)
    distinct = _ragged(encoded.dictionary)
    if distinct.lengths.max(initial=0) > MAX_TOKEN_BYTES:
        row = np.searchsorted(offsets, words.lengths.argmax(), "right") - 1
        raise token_too_long(block.locate(int(row)))
    url = files.join(scratch, str(block.index))
    file = spill(url, {"ids": Ragged(ids, offsets), "words": distinct})
    vocabulary = Vocabulary.of_words(distinct, np.bincount(ids, minlength=distinct.rows))
    return vocabulary, [_Piece(block.first_line, block.lines, words.rows, file)]


def _ragged(array: Any) -> Ragged:
    if not len(array):
        return Ragged.of_bytes([])
    offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1).copy()
    return Ragged(np.frombuffer(array.buffers()[2], np.uint8, offsets[-1]).copy(), offsets)


def _merge(first: _Encoded, second: _Encoded) -> _Encoded:
    return merge_vocabularies(first[0], second[0]), first[1] + second[1]


def _read_block(plan: tuple[int, int, list[Any]], *vocabularies: Vocabulary | None) -> Block:
    index, first_line, sides = plan
    read = [
        side.read() if vocabulary is None else _read_ids(side, vocabulary)
        for side, vocabulary in zip(sides, vocabularies, strict=True)
    ]
    return Block(index, first_line, tuple(read))


def _read_ids(spans: list[tuple[Spill, int, int]], vocabulary: Vocabulary) -> Ragged:
    pieces = []
    for file, start, stop in spans:
        own = file.column("ids", start, stop)
        pieces.append(Ragged(vocabulary.ids(file.column("words")).take(own.data), own.offsets))
    return concatenate(pieces)
