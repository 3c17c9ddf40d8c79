"""Numbers a corpus's words by falling count, where no process could hold them all.

The pieces of the corpus each know their own words. One shuffle by word adds up the counts, and a
second carries each word's id back to the pieces that have it. The ids are those of `Words`.
"""

import uuid
from typing import NamedTuple

import numpy as np

from mtcore.corpus.encoded import Corpus, Piece
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, shuffle
from mtcore.mapreduce.spill import Spill, spill
from mtcore.models.lm.store.tree import END, UNKNOWN
from mtcore.models.lm.store.words import MARKERS, UPPER_UNKNOWN, WORDS
from storage.artifacts.draft import Draft
from storage.columns import Rows, concatenate, offsets_of, take
from storage.fs import files
from storage.tables.keys import group_starts, search, sort_rows
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet

# A place is a piece's number above a row of its words.
_ROW_BITS = np.uint64(32)
_NO_PIECE = (1 << 32) - 1
_FIXED = concatenate([MARKERS, UPPER_UNKNOWN])
_FIXED_IDS = np.array([*range(END + 1), UNKNOWN], np.int32)
_EXPANSION = 6.0


class _Census(NamedTuple):
    """Of one range of words."""

    file: Spill  # its rows: "key", "count" and "place"
    markers: np.ndarray  # int64 (END + 1,): their counts
    counts: np.ndarray  # the distinct counts of all other words, rising
    sizes: np.ndarray  # how many words have each


class SpreadWords:
    """Words that lie in scratch storage, by ranges. `counts` says how often each id occurs."""

    def __init__(self, engine: Engine, corpus: Corpus) -> None:
        self._engine, self._folder = engine, engine.scratch()
        runs = engine.bag([*corpus.pieces, None]).map(_words_of_piece)
        by_word = shuffle(engine, runs, expansion=_EXPANSION, label="Sorting the words")
        found = engine.gather(by_word.ranges.map(_take_census, self._folder), "Counting the words")
        by_word.release()

        counts, sizes = (np.concatenate(each) for each in list(zip(*found, strict=True))[2:])
        order = np.argsort(-counts, kind="stable")
        markers = sum(census.markers for census in found)
        self.counts = np.concatenate([markers, np.repeat(counts[order], sizes[order])])
        first_ids = np.empty(len(order), np.int64)
        first_ids[order] = END + 1 + offsets_of(sizes[order])[:-1]
        cuts = offsets_of([len(census.counts) for census in found])[1:-1]
        self._ranges = list(enumerate(zip(found, np.split(first_ids, cuts), strict=True)))

        places = engine.bag(self._ranges).map(_ids_by_place)
        by_piece = shuffle(engine, places, group=_first_of_piece, label="Numbering the words")
        spread = engine.gather(by_piece.ranges.map(_keep_ids, self._folder), "Handing out ids")
        by_piece.release()
        self.ids = PieceIds({number: at for part in spread for number, at in part.items()})

    def write(self, draft: Draft, kept: int) -> None:
        """Store the words whose ids are below `kept`."""
        tablets = self._engine.bag(self._ranges).map(_write_words, draft.data(WORDS), kept)
        write_table(draft.data(WORDS), self._engine.gather(tablets, "Writing the words"))
        files.remove(self._folder)


class PieceIds:
    """Gives the ids of a piece's own words."""

    def __init__(self, places: dict[int, tuple[Spill, int, int]]) -> None:
        self._places = places

    def __call__(self, piece: Piece) -> np.ndarray:
        if piece.number not in self._places:
            return np.zeros(0, np.int32)
        file, start, stop = self._places[piece.number]
        return file.column("id", start, stop)


def _words_of_piece(piece: Piece | None) -> Rows:
    """No piece stands for the markers, which every model has."""
    number = piece.number if piece else _NO_PIECE
    words = piece.file.column("words") if piece else MARKERS
    counts = piece.file.column("counts") if piece else np.zeros(MARKERS.rows, np.int64)
    places = np.uint64(number) << _ROW_BITS | np.arange(words.rows, dtype=np.uint64)
    return sort_rows({"key": words, "count": counts, "place": places})


def _distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's first row, its count, and its id if that is fixed or else -1."""
    starts = group_starts(rows["key"])
    ids = np.full(len(starts), -1, np.int32)
    firsts, stops = search(rows["key"], _FIXED), search(rows["key"], _FIXED, "right")
    ids[np.searchsorted(starts, firsts[stops > firsts])] = _FIXED_IDS[stops > firsts]
    return starts, np.add.reduceat(rows["count"], starts), ids


def _take_census(part: Range, folder: str) -> _Census:
    _, counts, ids = _distinct(part.rows)
    markers = np.zeros(END + 1, np.int64)
    np.add.at(markers, ids[ids >= 0], counts[ids >= 0])
    file = spill(files.join(folder, uuid.uuid4().hex), part.rows)
    return _Census(file, markers, *np.unique(counts[ids < 0], return_counts=True))


_Numbered = tuple[int, tuple[_Census, np.ndarray]]  # with the first id for each of its counts


def _number(numbered: _Numbered) -> tuple[Rows, np.ndarray, np.ndarray]:
    """A range's rows, each word's first row, and its id. Equal counts go in byte order."""
    _, (census, first_ids) = numbered
    rows = census.file.rows()
    starts, counts, ids = _distinct(rows)
    free = np.flatnonzero(ids < 0)
    shifts = np.repeat(first_ids - offsets_of(census.sizes)[:-1], census.sizes)
    ids[free[np.argsort(counts[free], kind="stable")]] = np.arange(len(free)) + shifts
    return rows, starts, ids


def _ids_by_place(numbered: _Numbered) -> Rows:
    rows, starts, ids = _number(numbered)
    places = rows["place"]
    return sort_rows({"key": places, "id": np.repeat(ids, np.diff(starts, append=len(places)))})


def _first_of_piece(places: np.ndarray) -> np.ndarray:
    return places >> _ROW_BITS << _ROW_BITS


def _keep_ids(part: Range, folder: str) -> dict[int, tuple[Spill, int, int]]:
    file = spill(files.join(folder, uuid.uuid4().hex), {"id": part.rows["id"]})
    found = np.unique(part.rows["key"] >> _ROW_BITS, return_index=True, return_counts=True)
    return {
        number: (file, start, start + size)
        for number, start, size in zip(*(each.tolist() for each in found), strict=True)
    }


def _write_words(numbered: _Numbered, url: str, kept: int) -> TabletInfo:
    rows, starts, ids = _number(numbered)
    words = {"key": take(rows["key"], starts), "id": ids}
    wanted = ids < kept
    first, stop = (search(words["key"], UPPER_UNKNOWN, side)[0] for side in ("left", "right"))
    wanted[first:stop] = False
    return write_tablet(tablet_url(url, numbered[0]), take(words, wanted))
