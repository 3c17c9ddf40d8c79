"""Cuts text into words, punctuation and things to copy, with no rule of any one language.

White space cuts a text into chunks. Most chunks recur, so each one's tokens are remembered.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from mtcore.text.patterns import COPIES, FLAGS, LETTER, WITH_SPACES
from mtcore.text.segment import Span
from mtcore.text.tokens import CLASSES, JOINER, SPACE, UNSPACED, escape, is_unspaced

_WORD, _PUNCTUATION, _RUN = "word", "punctuation", "run"
_NO_BREAK = ("\u00a0", "\u202f")
_REMEMBERED, _LONGEST_REMEMBERED = 1 << 16, 40

# What belongs to the grapheme cluster before it.
_EXTEND = r"[\p{M}\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]"
_LETTERS = rf"{LETTER}(?:{LETTER}|{_EXTEND}|[²³])*+"
_KINDS = [
    *((kind, f"(?:{pattern}\n){_EXTEND}*+") for kind, pattern in COPIES),
    # Abbreviations such as "z.B.", and units such as "km/h"
    (_WORD, rf"(?:{LETTER}{{1,2}}\.){{2,9}}(?!\w)"),
    (_WORD, r"[A-Za-zµ]{1,4}/(?:[A-Za-z]|min|sec|mol|k[gm]|[md][lL])[²³]?(?![\w/\p{GCB=Extend}])"),
    (_WORD, rf"{_LETTERS}(?:(?:[-‐‑'’‘´:·‧׳״]|\p{{Cf}}++){_LETTERS})*+"),
    (_RUN, rf"(?:[\p{{L}}&&[{UNSPACED}]]{_EXTEND}*+)++"),
    (_PUNCTUATION, rf"(?:\.++|-++|\|++|\*++|=++|_++|\#++){_EXTEND}*+|(?!\s)\X"),
]

_CHUNK = re.compile(r"[\S\u00a0\u202f]+")
_MAY_HOLD_SPACES = re.compile(r"[`{$%](?:(?<=[`{])|\(|(?<=<%))")
# No-break spaces, and the blocks of Unicode that have scripts without spaces.
_SPACED_OTHERWISE = re.compile(
    r"[^\x00-\x9f\xa1-\u0dff\u10a0-\u177f\u1a00-\u202e\u2030-\u2e7f\uac00-\uf8ff]"
)


class Cut(NamedTuple):
    tokens: Sequence[str]
    spans: Sequence[Span]  # that of a bare joiner is empty
    zones: Sequence[Span]  # tokens that touch a thing to copy, as in "%d/%d" or "$5"


class _Piece(NamedTuple):
    start: int
    stop: int
    kind: str


def cut(text: str) -> Cut:
    """A thing to copy becomes its class."""
    tokens: list[str] = []
    spans: list[Span] = []
    zones: list[Span] = []
    for chunk in _chunks(text):
        word, start = chunk[0], chunk.start()
        own = (_remembered if len(word) <= _LONGEST_REMEMBERED else _cut_chunk)(word)
        if tokens and own.tokens and (is_unspaced(tokens[-1]) or is_unspaced(own.tokens[0])):
            tokens.append(SPACE)
            spans.append((spans[-1][1], start))
        if own.zones:
            zones += [(len(tokens) + first, len(tokens) + last) for first, last in own.zones]
        tokens += own.tokens
        for first, last in own.spans:
            spans.append((start + first, start + last))
    return Cut(tokens, spans, zones)


def token_line(text: str) -> str:
    """The tokens of `cut` with spaces between, several times as fast."""
    if _MAY_HOLD_SPACES.search(text) or (not text.isascii() and _SPACED_OTHERWISE.search(text)):
        return " ".join(cut(text).tokens)
    return " ".join(map(_spelled, text.split()))


def unbreakable(text: str) -> list[Span]:
    """The things to copy that may have spaces in them."""
    if not _MAY_HOLD_SPACES.search(text):
        return []
    return [match.span() for match in _compiled(WITH_SPACES).finditer(text)]


@functools.cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, FLAGS)


def _chunks(text: str) -> Iterator[re.Match[str] | regex.Match[str]]:
    if _MAY_HOLD_SPACES.search(text):
        return _compiled(rf"(?:{WITH_SPACES}|[^\s\x1c-\x1f]|[\u00a0\u202f])++").finditer(text)
    return _CHUNK.finditer(text)


@functools.lru_cache(_REMEMBERED)
def _spelled(chunk: str) -> str:
    return " ".join(_cut_chunk(chunk).tokens)


def _cut_chunk(chunk: str) -> Cut:
    word = chunk.rstrip(".,")
    if word.isalpha() and max(word) < "\u0e00" and word[1:].islower() and word[0] <= "z":
        if chunk[len(word) :] in (".", ","):
            ends = (0, len(word)), (len(word), len(chunk))
            return Cut((escape(word), JOINER + chunk[-1]), ends, ())
        if word == chunk:
            return Cut((escape(word),), ((0, len(word)),), ())
    pieces = list(_pieces(chunk))
    tokens, spans, places = _marked(chunk, pieces)
    zones = [(places[first], places[last] + 1) for first, last in _zones(chunk, pieces)]
    return Cut(tokens, spans, zones)


_remembered = functools.lru_cache(_REMEMBERED)(_cut_chunk)


@functools.cache
def _scanner() -> regex.Pattern[str]:
    return regex.compile("|".join(f"({pattern}\n)" for _, pattern in _KINDS), FLAGS)


def _pieces(chunk: str) -> Iterator[_Piece]:
    for match in _scanner().finditer(chunk):
        kind = _KINDS[(match.lastindex or 0) - 1][0]
        if kind == _RUN:
            edges = _word_edges(match[0], match.start())
            yield from (_Piece(start, stop, _WORD) for start, stop in itertools.pairwise(edges))
        else:
            yield _Piece(match.start(), match.end(), kind)


def _word_edges(run: str, start: int) -> list[int]:
    """By ICU's dictionaries, which it chooses by the script."""
    from icu4py.breakers import WordBreaker

    edges = list(itertools.accumulate(map(len, WordBreaker(run, "")), initial=start))
    if min(run) >= "\u3000":
        return edges
    clusters = {start + match.end() for match in _compiled(r"\X").finditer(run)}
    return [start, *(edge for edge in edges if edge in clusters)]


def _marked(chunk: str, pieces: list[_Piece]) -> tuple[list[str], list[Span], list[int]]:
    """Tokens, their spans, and each piece's place among them."""
    tokens: list[str] = []
    spans: list[Span] = []
    places = []
    opening = True  # nothing but punctuation since the last space, so marks point forward
    before = _Piece(0, 0, "")
    for piece in pieces:
        is_class = piece.kind in CLASSES
        token = piece.kind if is_class else escape(chunk[piece.start : piece.stop])
        gap, bare = chunk[before.stop : piece.start], ""
        if not tokens:
            pass
        elif is_unspaced(tokens[-1]) or is_unspaced(token):
            bare, opening = SPACE if gap else "", True
        elif gap and gap not in _NO_BREAK:
            opening = True
        elif before.kind == _PUNCTUATION and (opening or piece.kind != _PUNCTUATION):
            tokens[-1] += escape(gap) + JOINER
        elif piece.kind == _PUNCTUATION:
            token = JOINER + escape(gap) + token
        elif not gap:
            bare = JOINER
        if bare:
            tokens.append(bare)
            spans.append((before.stop, piece.start))
        opening &= piece.kind == _PUNCTUATION
        places.append(len(tokens))
        tokens.append(token)
        spans.append((piece.start, piece.stop))
        before = piece
    return tokens, spans, places


def _zones(chunk: str, pieces: list[_Piece]) -> Iterator[Span]:
    """The first and the last piece of each, which leaves out the punctuation around it."""
    if len(pieces) < 2 or not any(piece.kind in CLASSES for piece in pieces):
        return
    symbol = _compiled(r"[\p{Sc}%‰°]")
    is_apart = [piece.kind not in CLASSES and is_unspaced(chunk[piece.start]) for piece in pieces]
    for unspaced, run in itertools.groupby(enumerate(pieces), lambda each: is_apart[each[0]]):
        inner = [
            at
            for at, piece in run
            if piece.kind != _PUNCTUATION or symbol.match(chunk, piece.start)
        ]
        if not unspaced and len(inner) > 1 and any(pieces[at].kind in CLASSES for at in inner):
            yield inner[0], inner[-1]
