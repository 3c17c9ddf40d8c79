"""Limits on the order of phrases: zones, words that keep their order, and a prefix's lead.

None of them leads to a dead end. A zone is entered only if it can be finished, and then its first
open word may always come next. So may the first gap, when no zone is unfinished.
"""

from collections.abc import Sequence

import numpy as np

from mtcore.search.beam.coverage import cover, is_done
from mtcore.search.beam.records import NONE, WORD, ZONE, Rules, Sentence
from storage.jit import leaf

Span = tuple[int, int]


def rules_of(
    offsets: np.ndarray,
    zones: Sequence[Span],
    ordered: Sequence[int],
    leads: Sequence[Sequence[Span]] = (),
) -> Rules:
    """All positions count the batch's words. Outer zones must come before those within them.

    A lead is the spans with which one sentence must begin. It frees the zones that it touches.
    """
    words, led = np.zeros(offsets[-1], WORD), np.zeros(offsets[-1], bool)
    words["zone"] = words["lead"] = NONE
    for lead in leads:
        at = offsets[np.searchsorted(offsets, lead[0][0], "right") - 1]
        for start, stop in lead:
            words["lead"][at], led[start:stop] = start, True
            at += stop - start
    kept = [(start, stop) for start, stop in zones if not led[start:stop].any()]
    table = np.zeros(len(kept), ZONE)
    for number, (start, stop) in enumerate(kept):
        table[number] = start, stop, words["zone"][start]
        words["zone"][start:stop] = number
    in_order = np.array([NONE, *ordered, offsets[-1]])
    earlier = np.searchsorted(in_order, np.arange(offsets[-1])) - 1
    words["ordered_before"], words["ordered_next"] = in_order[earlier], in_order[earlier + 1]
    ruled = led | (words["zone"] != NONE)
    ruled[in_order[1:-1]] = True
    return Rules(words, table, np.diff(np.append(0, np.cumsum(ruled))[offsets]) > 0)


@leaf
def next_in_lead(sentence: Sentence, covered: int) -> int:
    """Where the next phrase must start once so many words are covered, or NONE."""
    if not sentence.is_ruled:
        return NONE
    start = sentence.words[sentence.first_source + covered].lead
    return NONE if start == NONE else start - sentence.first_source


@leaf
def _is_in_order(sentence: Sentence, gap: int, mask: int, start: int, stop: int) -> bool:
    """Whether a span has no ordered word, or else the ordered word before it is translated."""
    first = sentence.first_source
    word = sentence.words[first + start]
    before = word.ordered_before - first
    return word.ordered_next - first >= stop or before < 0 or is_done(gap, mask, before, before + 1)


@leaf
def may_follow(
    sentence: Sentence, limit: int, gap: int, mask: int, last: int, start: int, stop: int
) -> bool:
    """Whether a span may be translated next, after a phrase that stopped at `last`."""
    first, words, zones = sentence.first_source, sentence.words, sentence.zones
    # Only zones around the last word can be unfinished, and none of those may be left.
    zone = words[first + last - 1].zone if last else NONE
    while zone != NONE:
        begins, ends = zones[zone].start - first, zones[zone].stop - first
        if not (begins <= start < ends or is_done(gap, mask, begins, ends)):
            return False
        zone = zones[zone].outer
    if not _is_in_order(sentence, gap, mask, start, stop):
        return False
    gap, mask = cover(gap, mask, start, stop)
    # A phrase that runs out of a zone must finish it.
    zone = words[first + start].zone
    while zone != NONE:
        begins, ends = zones[zone].start - first, zones[zone].stop - first
        if ends < stop and not is_done(gap, mask, begins, ends):
            return False
        zone = zones[zone].outer
    # A zone that it leaves unfinished must lie within reach, and wait for no ordered word.
    zone = words[first + stop - 1].zone
    while zone != NONE:
        begins, ends = zones[zone].start - first, zones[zone].stop - first
        is_left = gap < begins and not is_done(gap, mask, begins, ends)
        if is_left and (ends - gap > limit or not _is_in_order(sentence, gap, mask, begins, ends)):
            return False
        zone = zones[zone].outer
    return True
