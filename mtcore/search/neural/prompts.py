"""What the neural model reads: one sentence at a time, with stand-ins for what must be copied.

A stand-in is a made-up name such as X1, or a number, which any model can read and write.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from mtcore.search.neural.network import MOST_PIECES, Asked, Network
from mtcore.search.neural.pieces import placed
from mtcore.text.segment import Forced, Segment, Span
from mtcore.text.tokens import CLASSES, COUNT, COUNTS, NUMBER, TEXT, gaps, is_word, lay_out, plain
from mtcore.text.usage import Usage

MOST_TOKENS = 80
_WHOLE_NUMBER = re.compile(r"[0-9]{1,4}")
# A number of each plural category, in most of the languages that have it.
_COUNTS = {COUNTS[name]: str(n) for n, name in enumerate(["zero", "one", "two", "few"])}
_PRINTED = COUNT, *COUNTS.values()  # as integers
_COUNT_NAMES = frozenset(["count", "n", "num", "number", "total"])
_ENDS, _PAUSES = frozenset(".!?。！？"), frozenset(",;:，；、")


class Prompt(NamedTuple):
    """Positions count the tokens of the segment, of which the model reads those of `span`."""

    span: Span
    asked: Asked
    owners: list[int]  # the token of each piece
    stand_ins: dict[int, str]  # by the first token that each stands for
    fixed: dict[int, Forced]  # the terms that have one, likewise
    planted: Sequence[Forced]  # the terms that it reads in the target language


def stretches(segment: Segment, usage: Usage) -> Iterator[Span]:
    """Its sentences, since a model may drop all but the first. A long one is cut at a pause."""
    words, spans, start = list(map(plain, segment.tokens)), segment.spans, 0
    in_term = {at for term in segment.forced for at in range(term.start + 1, term.stop)}
    for at in range(1, len(words)):
        if at in in_term:
            continue
        is_spaced = spans[at - 1][1] < spans[at][0] or not words[at - 1].isascii()
        is_start = (
            words[at - 1] in _ENDS
            and is_spaced
            and at - start > 1
            and not segment.text[spans[at][0] : spans[at][1]].islower()
            and not usage.is_abbreviation(words[at - 2] or "_")
        )
        is_pause = words[at - 1] in _PAUSES and len(words) - start > MOST_TOKENS < 2 * (at - start)
        if is_start or is_pause or at - start >= MOST_TOKENS:
            yield start, at
            start = at
    if words:
        yield start, len(words)


def prompt_of(
    segment: Segment,
    span: Span,
    network: Network,
    planted: Sequence[Forced] = (),
    hyphens: Collection[int] = (),
) -> Prompt:
    """A hyphen before the tokens of `hyphens` leads the model to make a compound there."""
    start = span[0]
    written = _as_written(segment, span)
    fixed = {t.start: t for t in segment.forced if t.start in written and _is_fixed(t, segment)}
    hidden = {at for term in (*planted, *fixed.values()) for at in range(term.start, term.stop)}
    shown = {at: word for at, word in written.items() if at in fixed or at not in hidden}
    stand_ins = _stand_ins(segment, shown, fixed, network)
    written |= dict.fromkeys(hidden, "") | {term.start: term.text for term in planted} | stand_ins
    if (
        any(term.start == start for term in planted)
        and segment.text[segment.spans[start][0]].isupper()
    ):
        written[start] = written[start][:1].upper() + written[start][1:]
    text, starts, previous = "", [], start
    for at, word in written.items():
        is_spaced = at > start and segment.spans[at - 1][1] < segment.spans[at][0]
        is_made_up = any(stand_ins.get(each, "0")[0].isalpha() for each in (previous, at))
        is_made_up |= previous in stand_ins and at in stand_ins
        if word and (is_spaced or (is_made_up and (text[-1:] + word[0]).isalnum())):
            text += "-" if at in hyphens else " "
        starts.append(len(text))
        text += word or " " * (at not in hidden and segment.spans[at][0] < segment.spans[at][1])
        previous = at if word else previous
    pieces, places = placed(text, network.cut_source)
    owner_at = [start] * starts[0]
    for at, (first, last) in enumerate(itertools.pairwise([*starts, len(text)]), start):
        owner_at += [at] * (last - first)
    prefix = _prefix(segment, stand_ins, network) if span == (0, len(segment.tokens)) else ()
    owners = [owner_at[place] for place in places]
    return Prompt(span, Asked(tuple(pieces), prefix), owners, stand_ins, fixed, planted)


def _is_fixed(term: Forced, segment: Segment) -> bool:
    """A name that is not translated, and a term with a number or a sign, has no other forms."""
    typed = segment.text[segment.spans[term.start][0] : segment.spans[term.stop - 1][1]]
    tokens = [*segment.tokens[term.start : term.stop], *term.target]
    return typed.casefold() == term.text.casefold() or not all(map(is_word, tokens))


def _as_written(segment: Segment, span: Span) -> dict[int, str]:
    """Models know little of text in capitals, and the text steps put those back."""
    written = {at: segment.text[slice(*segment.spans[at])].strip() for at in range(*span)}
    words = [word for at, word in written.items() if is_word(segment.tokens[at])]
    is_shouted = len(words) > 1 and all(map(str.isupper, words))
    for at, word in written.items():
        token = segment.tokens[at]
        if is_word(token) and word.isupper() and len(word) > 1:
            written[at] = plain(token).lower() if is_shouted and token.isupper() else plain(token)
    if is_shouted:
        written[span[0]] = written[span[0]][:1].upper() + written[span[0]][1:]
    return written


def _stand_ins(
    segment: Segment, written: dict[int, str], fixed: dict[int, Forced], network: Network
) -> dict[int, str]:
    """For each thing to copy, and each token with a character that the model lacks."""
    shown = (word for at, word in written.items() if segment.tokens[at] not in (TEXT, *_PRINTED))
    taken, count = set(re.findall(r"X?\d+", " ".join(shown))), _count_of(segment)
    names = (name for count in itertools.count(1) if (name := f"X{count}") not in taken)
    # These are in the same plural category as most counts, in any language that has several.
    plurals = (str(tens + n) for tens in itertools.count(10, 10) for n in range(5, 10))
    numbers = (number for number in plurals if number not in taken)
    found = {}
    for at, word in written.items():
        token = COUNTS[segment.plural] if at == count else segment.tokens[at]
        if at in fixed:
            found[at] = next(names)
        elif token == NUMBER and _WHOLE_NUMBER.fullmatch(word):
            found[at] = word
        elif token in _COUNTS and _COUNTS[token] not in (*taken, *found.values()):
            found[at] = _COUNTS[token]
        elif token in (NUMBER, *_PRINTED) or _is_named_count(token, word):
            found[at] = next(numbers)
        elif token in CLASSES or not _is_readable(word, network):
            found[at] = next(names)
    return found


def _count_of(segment: Segment) -> int | None:
    """The placeholder that chooses a plural form. The model must read a number of that form."""
    ranked = [
        (token == TEXT and not _is_named_count(token, segment.text[slice(*segment.spans[at])]), at)
        for at, token in enumerate(segment.tokens)
        if token in (TEXT, *_PRINTED)
    ]
    return min(ranked)[1] if ranked and segment.plural in COUNTS else None


def _is_named_count(token: str, word: str) -> bool:
    """Programs name such a placeholder in English, as in {count} and %(num_files)s."""
    return token == TEXT and not _COUNT_NAMES.isdisjoint(re.findall("[a-z]+", word.lower()))


def _is_readable(word: str, network: Network) -> bool:
    """A word with a rare letter is still better translated than copied."""
    lacking = [piece for piece in network.cut_source(word) if piece not in network.source_pieces]
    return not lacking or (word[:1].isalpha() and 2 * len("".join(lacking)) < len(word))


def _prefix(segment: Segment, stand_ins: dict[int, str], network: Network) -> tuple[str, ...]:
    if not segment.prefix:
        return ()
    left, words = dict(stand_ins), []
    for token in segment.prefix:
        copy = next((at for at in left if segment.tokens[at] == token), None)
        words.append(plain(token) if copy is None else left.pop(copy))
    text = lay_out(gaps(segment.prefix), words)[0]
    if segment.text[:1].isupper():
        text = text[:1].upper() + text[1:]
    return tuple(placed(text, network.cut_target)[0][:MOST_PIECES])
