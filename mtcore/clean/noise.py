"""Bad pairs made on purpose from a corpus's own, to learn what bad pairs look like in it."""

import unicodedata
from dataclasses import replace

import numpy as np

from mtcore.clean.pairs import Pairs, detokenize, tokenize
from storage.columns import take

_KEPT_SHARES = (0.25, 0.7)
_WHOLE_WORDS, _PUNCTUATED = 0.8, 0.4  # The shares of cuts that are at a space, and that end well


def misaligned(pairs: Pairs, chance: np.random.Generator) -> Pairs:
    """Sources with the target of the next line, or with another target of about the same length."""
    source, target = pairs.sides
    by_length = np.lexsort((chance.random(target.rows), target.lengths))
    alike = np.empty_like(by_length)
    alike[by_length] = np.roll(by_length, 1)
    following = np.roll(np.arange(target.rows), -1)
    others = np.where(chance.random(target.rows) < 0.5, following, alike)
    return replace(pairs, sides=[source, take(target, others)])


def truncated(pairs: Pairs, at: int, chance: np.random.Generator) -> Pairs:
    """The pairs with the end of side `at` cut off, but for those of which nothing is left."""
    texts = pairs.texts()
    texts[at] = tokenize(_cut(detokenize(line), chance) for line in texts[at].to_strings())
    cut = Pairs.of(texts, pairs.lines)
    return cut.take(cut.sides[at].lengths > 0)


def _cut(text: str, chance: np.random.Generator) -> str:
    """Some keep their final punctuation, so that its lack is not all that the classifier learns."""
    head = text[: int(len(text) * chance.uniform(*_KEPT_SHARES)) + 1]
    if chance.random() < _WHOLE_WORDS and len(words := head.rpartition(" ")[0]) > len(head) / 2:
        head = words
    if chance.random() < _PUNCTUATED and unicodedata.category(text[-1:] or " ") == "Po":
        return head + text[-1]
    return head
