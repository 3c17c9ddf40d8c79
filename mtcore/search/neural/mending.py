"""The last resort for a sentence whose drafts all lack a placeholder or a term: put it in.

That spoils one place in a draft, where stitching phrases around it could spoil any.
"""

from collections.abc import Sequence

from mtcore.search.neural.drafts import Draft, diagonal
from mtcore.text.segment import Forced, Segment

_MOST_MENDED = 2


def mended(segment: Segment, drafts: Sequence[Draft]) -> list[Draft]:
    """One for each stretch that has no sound draft, if one of its drafts can be mended."""
    done = {draft.span for draft in drafts if draft.is_sound}
    found = []
    for draft in sorted(drafts, key=lambda each: len(each.lost) + len(each.lacking)):
        missing = [*draft.lost, *draft.lacking]
        is_fit = draft.is_ordered and not (draft.is_garbled or draft.neglected)
        is_free = all(each.start not in segment.ordered for each in draft.lost)
        if draft.span not in done and is_fit and is_free and len(missing) <= _MOST_MENDED:
            done.add(draft.span)
            for each in missing:
                draft = _with(draft, each)
            found.append(draft._replace(lost=[], lacking=[]))
    return found


def _with(draft: Draft, wanted: Forced) -> Draft:
    """In place of the words that stand for it alone, or else after those of the word before."""
    first, size = draft.span[0], len(wanted.target)
    start, stop = wanted.start - first, wanted.stop - first
    others = [(i, j) for i, j in draft.links if not start <= i < stop]
    own = {j for i, j in draft.links if start <= i < stop} - {j for _, j in others}
    low = high = max(own, default=max((x for x in others if x[0] < start), default=(0, -1))[1]) + 1
    while low - 1 in own:
        low -= 1
    links = [(i, j + (size + low - high) * (j >= high)) for i, j in others]
    neglect = draft.neglect.copy()
    neglect[start] = 1
    return draft._replace(
        tokens=[*draft.tokens[:low], *wanted.target, *draft.tokens[high:]],
        links=sorted([*links, *diagonal(wanted, first, low, size)]),
        neglect=neglect,
    )
