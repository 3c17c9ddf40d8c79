"""Which of a source's sentences a typed translation has covered.

A person splits and joins sentences, so their numbers do not tell. The typed words are compared with
the system's own translation of each source sentence instead. Scores are in letters.
"""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from mtcore.text.tokens import CLASSES, is_unspaced, plain
from mtcore.text.usage import fold

_STEM = 5  # letters, by which two words count as the same
_SPLIT = 6.0  # the cost of a typed sentence's end within one source sentence
_JOIN = 6.0  # that of a source sentence's end within a typed one, but not after a pause
_UNSAID = 0.05  # of each letter of a covered sentence that was not typed
_MISFIT = 0.25  # of each letter by which the typed text is too short or too long
STOPS = set(".!?。！？؟।")
PAUSES = set(",;:–—，、；،")

Tokens = Sequence[str]


def shares(typed: Sequence[Tokens], drafts: Sequence[Tokens], is_whole: bool) -> list[int]:
    """Where the share of each source sentence starts, among all the tokens of the `typed` ones.

    `drafts` translate the source's sentences. Those that are not yet begun are left out.
    """
    tokens = [token for sentence in typed for token in sentence]
    breaks = set(itertools.accumulate(map(len, typed[:-1])))
    if is_whole and len(typed) == len(drafts):
        return [0, *itertools.accumulate(map(len, typed[:-1]))]
    starts: list[int] = []
    while drafts[1:]:
        number, start = _last_begun(tokens, breaks, drafts)
        starts = [start, *[len(tokens)] * (len(drafts) - number - 1) * bool(starts), *starts]
        tokens, drafts = tokens[:start], drafts[:number]
        if not is_whole:
            return [0] * number + starts
    return [0] * len(drafts) + starts


def has_stop(tokens: Tokens) -> bool:
    return bool(tokens) and plain(tokens[-1]) in STOPS


def overlap(typed: Tokens, draft: Tokens) -> int:
    """The letters of `typed` that the draft has too."""
    return _matched(map(_stem, typed), Counter(map(_stem, draft)))[-1]


def letters(tokens: Tokens) -> int:
    return sum(len(_stem(token)) for token in tokens)


def _last_begun(tokens: Tokens, breaks: set[int], drafts: Sequence[Tokens]) -> tuple[int, int]:
    """The number of the source sentence that the tokens end in, and the first token for it."""
    stems, end = list(map(_stem, tokens)), len(tokens)
    sizes = list(itertools.accumulate(map(len, stems), initial=0))
    pauses = {at + 1 for at, token in enumerate(tokens) if plain(token) in PAUSES}
    ordered = sorted(breaks)
    is_ended = has_stop(tokens)
    covered, owed, scored = Counter[str](), 0, []
    for number, draft in enumerate(drafts):
        own, size = Counter(map(_stem, draft)), letters(draft)
        before, after = _matched(stems, covered), _matched(reversed(stems), own)
        for at in range(1, end + 1) if number else [0]:
            # A pause may be followed by a word such as "and", which joins the two sentences.
            is_pause = at in pauses or at - 1 in pauses
            cost = 0.0 if at in breaks or not at else _JOIN / 4 if is_pause else _JOIN
            earlier, later = (
                bisect.bisect_left(ordered, at),
                len(ordered) - bisect.bisect(ordered, at),
            )
            cost += _SPLIT * (max(earlier - max(number - 1, 0), 0) + later)
            cost += _UNSAID * (owed - before[at])
            cost += _MISFIT * (max(owed - sizes[at], 0) + max(sizes[end] - sizes[at] - size, 0))
            if is_ended:
                cost += _UNSAID * (size - after[end - at])
                cost += _MISFIT * max(size - sizes[end] + sizes[at], 0)
            scored.append((before[at] + after[end - at] - cost, -number, at))
        covered, owed = covered + own, owed + size
    _, number, start = max(scored)
    return -number, start


def _matched(stems: Iterable[str], known: Counter[str]) -> list[int]:
    """For each count of `stems`, their letters that are `known`. Each known one matches once."""
    used, totals = Counter[str](), [0]
    for stem in stems:
        used[stem] += 1
        totals.append(totals[-1] + len(stem) * (used[stem] <= known[stem]))
    return totals


def _stem(token: str) -> str:
    """Empty for punctuation. A character of a script without spaces weighs as much as two."""
    if token in CLASSES:
        return token[:_STEM]
    word = fold(plain(token))
    return (word * 2 if is_unspaced(word) else word)[:_STEM] if word[:1].isalnum() else ""
