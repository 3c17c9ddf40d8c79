"""The flags "negation" and "omission", by what the system learned of its corpus.

They read the words alone, so they judge a person's translation as they do a model's.
"""

import functools
from collections.abc import Callable

from mtcore.models.meaning.stored import PART, opened
from mtcore.translator.checks.checked import Checked, Known

_KEPT_PAIRS = 64

Words = tuple[str, ...]
Judge = Callable[[Words, Words], tuple[bool, bool]]


def changes_a_negation(checked: Checked, known: Known) -> bool:
    """The translation has fewer negations than its source, or more."""
    return any(negation for negation, _ in _faults(checked, known))


def drops_a_word(checked: Checked, known: Known) -> bool:
    """A content word has no counterpart, no word is left over for it, and the text is short."""
    return any(omission for _, omission in _faults(checked, known))


def _faults(checked: Checked, known: Known) -> list[tuple[bool, bool]]:
    judge = known.loaded(_judge)
    return [judge(tuple(pair.source), tuple(pair.target)) for pair in checked.sentences]


def _judge(known: Known) -> Judge:
    if PART not in known.system.parts:
        return lambda source, target: (False, False)
    meaning = opened(known.system.part(PART))

    @functools.lru_cache(_KEPT_PAIRS)
    def judge(source: Words, target: Words) -> tuple[bool, bool]:
        losses = meaning.compare(meaning.source_words(source), meaning.target_words(target))
        # A source word with no counterpart may be one that the target says with a negation.
        added = losses.added.max() - losses.unmatched[0, 0]
        return max(losses.lost.max(), added) > 0, losses.dropped[0] > 0

    return judge
