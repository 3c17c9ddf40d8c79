"""A corpus: a text as int32 ids.

One pass gives each piece of the text ids of its own. A later read maps a piece's few distinct words
to the ids that its reader wants, so no token is hashed twice.
"""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus.text import Text, TextBlock, even_cuts
from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.inputs.lines import MAX_TOKEN_BYTES, token_too_long
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts, reduce_to_table
from mtcore.mapreduce.spill import Spill, spill
from storage.columns import Ragged, Rows, concatenate, offsets_of, take
from storage.fs import files
from storage.tables.key_index import number_rows

_MOST_PIECE_BYTES, _LEAST_PIECE_BYTES = 8 << 20, 1 << 18
_MEMORY_PER_BYTE = 16
_LEAST_BLOCK_TOKENS = 20_000
_BYTES_PER_TOKEN = 5
_MERGED_AT_ONCE = 300_000  # words


class Block(NamedTuple):
    """The same lines of each side: ids for a corpus, bytes for a text."""

    index: int  # type: ignore[assignment]
    first_line: int
    sides: tuple[Ragged, ...]


class Piece(NamedTuple):
    """Lines in scratch: the column "ids" numbers the rows of the columns "words" and "counts"."""

    number: int
    lines: int
    tokens: int
    words: int
    file: Spill


# Gives the id of each of a piece's own words.
Numbering = Callable[[Piece], np.ndarray]


class Corpus:
    """Encodes its text when its words are first asked for, so a skipped stage pays nothing."""

    def __init__(self, engine: Engine, text: Text) -> None:
        self._engine = engine
        self.text = text
        self.fingerprint = text.fingerprint
        self.lines = text.lines

    @functools.cached_property
    def pieces(self) -> list[Piece]:
        engine = self._engine
        share = max(-(-self.text.size // engine.slots), _LEAST_PIECE_BYTES)
        size = min(share, _MOST_PIECE_BYTES, engine.task_bytes // _MEMORY_PER_BYTE)
        pieces = engine.bag(self.text.blocks(size)).map(_encode_block, engine.scratch())
        return engine.gather(pieces, "Finding the words")

    @property
    def tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces)

    @property
    def most_words(self) -> int:
        """A bound on the size of the vocabulary, which is known without making it."""
        return sum(piece.words for piece in self.pieces)

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        if self.most_words <= _MERGED_AT_ONCE:
            return _vocabulary_of(*self.pieces)
        engine, url = self._engine, self._engine.scratch()
        runs = engine.bag(self.pieces).map(_word_counts)
        table = reduce_to_table(engine, runs, url, combine=add_counts, label="Merging the words")
        pages = ({"words": rows["key"], "counts": rows["count"]} for rows in table.scan())
        return Vocabulary.store(engine.scratch(), pages)

    @functools.cached_property
    def numbering(self) -> Any:
        """By the vocabulary, as an argument of `Bag.map`."""
        return self._engine.share(functools.partial(ids_by, self.vocabulary.ids))

    def numbered(self, numbering: Numbering) -> "Corpus":
        """The same corpus, whose blocks have other ids than those of its vocabulary."""
        other = Corpus(self._engine, self.text)
        other.pieces, other.numbering = self.pieces, self._engine.share(numbering)
        return other

    @functools.cached_property
    def _first_lines(self) -> np.ndarray:
        return offsets_of([piece.lines for piece in self.pieces])

    def cuts(self, block_tokens: int, least: int) -> np.ndarray:
        """Line numbers about `block_tokens` apart, where the end of a line counts as a token."""
        sizes = offsets_of([piece.tokens + piece.lines for piece in self.pieces])
        size = _even_size(int(sizes[-1]), block_tokens, least, self._engine.slots)
        return even_cuts(sizes, self._first_lines, size)

    def block(self, start: int, stop: int) -> list[tuple[Piece, int, int]]:
        first = int(np.searchsorted(self._first_lines, start, "right")) - 1
        lines = self._first_lines[first : np.searchsorted(self._first_lines, stop)].tolist()
        return [
            (self.pieces[at], max(start - line, 0), stop - line)
            for at, line in enumerate(lines, first)
        ]


def ids_by(find: Callable[[Ragged], np.ndarray], piece: Piece) -> np.ndarray:
    return find(piece.file.column("words"))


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
    shared = [side.numbering if isinstance(side, Corpus) else None for side in sides]
    return engine.bag(plans).map(_read_block, *shared)


def _even_size(total: int, most: int, least: int, slots: int) -> int:
    """A block size that gives every worker as many blocks."""
    count = max(-(-total // (max(most, 1) * slots)), 1) * slots
    return max(-(-total // count), min(least, most))


def _encode_block(block: TextBlock, scratch: str) -> Piece:
    words, offsets = split_tokens(block.read())
    ids, firsts = number_rows(words)
    distinct = take(words, firsts)
    if distinct.lengths.max(initial=0) > MAX_TOKEN_BYTES:
        row = np.searchsorted(offsets, words.lengths.argmax(), "right") - 1
        raise token_too_long(block.locate(int(row)))
    url = files.join(scratch, str(block.index))
    counts = np.bincount(ids, minlength=distinct.rows)
    file = spill(url, {"ids": Ragged(ids, offsets), "words": distinct, "counts": counts})
    return Piece(block.index, block.lines, words.rows, distinct.rows, file)


def _vocabulary_of(*pieces: Piece) -> Vocabulary:
    if not pieces:
        return Vocabulary.of_words(Ragged.of_bytes([]))
    columns = ([piece.file.column(name) for piece in pieces] for name in ("words", "counts"))
    return Vocabulary.of_words(*map(concatenate, columns))


def _word_counts(piece: Piece) -> Rows:
    own = _vocabulary_of(piece)
    return {"key": own.words, "count": own.counts}


def _read_block(plan: tuple[int, int, list[Any]], *numberings: Numbering | None) -> Block:
    index, first_line, sides = plan
    read = [
        side.read() if numbering is None else _read_ids(side, numbering)
        for side, numbering in zip(sides, numberings, strict=True)
    ]
    return Block(index, first_line, tuple(read))


def _read_ids(spans: list[tuple[Piece, int, int]], numbering: Numbering) -> Ragged:
    pieces = []
    for piece, start, stop in spans:
        own = piece.file.column("ids", start, stop)
        pieces.append(Ragged(numbering(piece).take(own.data), own.offsets))
    return concatenate(pieces)
