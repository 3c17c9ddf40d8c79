"""Rewrite words that the phrase table cannot translate as words that it can.

A compound is split into its most frequent parts (Koehn and Knight 2003), and an inflected form
backs off to a known word with the same stem. No rule here names a language.
"""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Tokens, Vocabulary
from mtcore.models.phrases.table import PhraseTable
from storage.columns import Ragged, concatenate, expand, offsets_of, take

SHORTEST_PART = 3
SHORTEST_STEM = 4
LONGEST_JOINT = 2  # letters between two parts, such as the "s" of "arbeitsplatz"
LONGEST_ENDING = 3
LONGEST_WORD = 48
RARE = 20  # A word seen more often than this always has an entry of its own.

# Costs, against the log of a part's count.
PART_COST = 8.0
LETTER_COST = 2.0


class Reading(NamedTuple):
    score: float
    words: tuple[str, ...]


def rewrite_unknown(
    tokens: Tokens,
    table: PhraseTable,
    kept: np.ndarray,
    names: Collection[int] = (),
    spelled_out: Callable[[str], list[str]] = lambda word: [],
) -> tuple[Tokens, np.ndarray]:
    """The rewritten sentences, and the index of the token that each new one came from.

    The tokens that are `kept` stay as they are. So do `names`, unless they can be `spelled_out`.
    """
    source, count, names = table.source, tokens.words.rows, set(names)
    places = np.flatnonzero(~kept & ~_translatable(source.ids(tokens.words), table))
    unknown = dict(zip(places.tolist(), take(tokens.words, places).to_strings(), strict=True))
    words = {word for place, word in unknown.items() if place not in names and _is_plain(word)}
    pieces = _read_pieces({piece for word in words for piece in _pieces(word)}, table)
    readings = {word: _best_reading(word, pieces) for word in words}

    # Rows of the tokens, followed by rows of the replacements.
    starts, lengths = np.arange(count), np.ones(count, np.int64)
    replacements: list[str] = []
    for place, word in unknown.items():
        if parts := spelled_out(word) or (place not in names and readings.get(word)):
            starts[place], lengths[place] = count + len(replacements), len(parts)
            replacements += parts
    rows = concatenate([tokens.words, Ragged.of_strings(replacements)])
    result = take(rows, expand(starts, starts + lengths).data)
    return Tokens(result, offsets_of(lengths)[tokens.offsets]), np.repeat(np.arange(count), lengths)


def _translatable(ids: np.ndarray, table: PhraseTable) -> np.ndarray:
    """A rare word may be in the vocabulary and yet occur only within longer phrases."""
    known = ids >= 0
    doubtful = np.flatnonzero(known)[table.source.counts_of(ids[known]) <= RARE]
    alone = Ragged(ids[doubtful], np.arange(len(doubtful) + 1))
    known[doubtful] = table.fetch(alone).spans[:, 0] >= 0
    return known


def _is_plain(word: str) -> bool:
    """Numbers, codes and addresses are best copied as they are."""
    return len(word) <= LONGEST_WORD and word.replace("-", "").isalpha()


def _pieces(word: str) -> list[str]:
    starts = range(len(word) - SHORTEST_PART + 1)
    return [word[a:b] for a in starts for b in range(a + SHORTEST_PART, len(word) + 1)]


def _read_pieces(pieces: set[str], table: PhraseTable) -> dict[str, Reading]:
    """For each piece that has one, the best known word that it spells or is the stem of."""
    forms = [
        (piece, form)
        for piece in sorted(pieces)
        for form in dict.fromkeys([piece, piece.lower(), piece.capitalize()])
    ]
    rows, ids = _completions(Ragged.of_strings(form for _, form in forms), table.source)
    usable = _translatable(ids, table)
    rows, ids = rows[usable], ids[usable]
    spellings = table.source.spellings(ids).to_strings()
    counts = table.source.counts_of(ids).tolist()
    best: dict[str, Reading] = {}
    for row, spelling, count in zip(rows.tolist(), spellings, counts, strict=True):
        piece, form = forms[row]
        added = len(spelling) - len(form)
        if added == 0 or (added <= LONGEST_ENDING and len(form) >= SHORTEST_STEM):
            reading = Reading(math.log1p(count) - PART_COST - LETTER_COST * added, (spelling,))
            best[piece] = max(reading, best.get(piece, reading))
    return best


def _completions(stems: Ragged, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a stem's row and a word that starts with it and is not much longer."""
    past = np.insert(stems.data, stems.offsets[1:], 0xFF)  # No byte of UTF-8 is as high.
    past_stems = Ragged(past, stems.offsets + np.arange(stems.rows + 1))
    matches = expand(vocabulary.places(stems), vocabulary.places(past_stems))
    rows = np.repeat(np.arange(stems.rows), matches.lengths)
    added = vocabulary.spellings(matches.data).lengths - stems.lengths[rows]
    near = added <= 3 * LONGEST_ENDING
    return rows[near], matches.data[near].astype(np.int32)


def _best_reading(word: str, pieces: dict[str, Reading]) -> tuple[str, ...]:
    """The known words that spell `word` at the least cost, if any do."""
    best = {0: Reading(0.0, ())}
    for start in range(len(word)):
        if start not in best:
            continue
        for stop in range(start + SHORTEST_PART, len(word) + 1):
            part = pieces.get(word[start:stop])
            if part is None:
                continue
            for end in range(stop, min(stop + LONGEST_ENDING, len(word)) + 1):
                skipped = len(word[stop:end].strip("-"))
                if skipped and stop - start < SHORTEST_STEM:
                    continue
                if skipped > LONGEST_JOINT and end < len(word):
                    continue
                score = best[start].score + min(part.score, -1.0) - LETTER_COST * skipped
                reading = Reading(score, best[start].words + part.words)
                best[end] = max(reading, best.get(end, reading))
    return best[len(word)].words if len(word) in best else ()
