"""Marks the words that look like names, so that an unknown one is copied and not split.

In most languages a capital is enough. Where every noun has one, only the word before tells
"in Mannheim" from "in Arbeitskleidung". So training finds the words after which a pair's two
sides often share a capitalized word, and the endings of the nouns that follow those words too.
A context is such a word, or such a word with a space and an ending.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise

from mtcore.text.passage import Passage, Step
from mtcore.text.tokens import NUMBER, is_word

_ENDING = 4  # letters
_LONGEST_UNIT = 4
# Of the rare capitalized words after a word that introduces names, this share at least are names.
_NAME_SHARE = 0.1
_RARE = 5  # A word seen so seldom may have no translation of its own.


def learn_contexts(pairs: Iterable[tuple[str, str]], counts: Mapping[str, int]) -> frozenset[str]:
    """From lines of tokens and their translations. `counts` are those of the first side."""
    rare, names = Counter[str](), Counter[str]()
    nouns = set()
    for line, translation in pairs:
        tokens, shared = line.split(" "), set(translation.split(" ")[1:])
        for before, word in pairwise(tokens):
            if word[0].isupper():
                is_name = word in shared
                if counts.get(word, 0) <= _RARE:
                    rare[before] += 1
                    names[before] += is_name
                if not is_name:
                    nouns.add((before, word[-_ENDING:].lower()))
    leading = {word for word, count in names.items() if count >= max(2, _NAME_SHARE * rare[word])}
    endings = (f"{word} {ending}" for word, ending in nouns if word in leading or word.istitle())
    return frozenset([*leading, *endings])


class Names(Step):
    def apply(self, passage: Passage) -> None:
        counts = self.usage.counts
        for segment in passage.segments:
            tokens = segment.tokens
            segment.names = [
                at
                for at, token in enumerate(tokens)
                if counts.get(token, 0) <= _RARE and is_word(token) and self._is_name(tokens, at)
            ]

    def _is_name(self, tokens: list[str], at: int) -> bool:
        word, before = tokens[at], tokens[at - 1] if at else ""
        if len(word) <= _LONGEST_UNIT and NUMBER in tokens[max(at - 2, 0) : at]:
            return True
        if not word[0].isupper():
            return False
        if not self.usage.capitalizes_nouns or word.isupper():
            return True
        contexts = self.usage.name_contexts
        if before in (".", "￭.") and at > 1 and self.usage.is_abbreviation(tokens[at - 2]):
            return tokens[at - 2].istitle()
        is_led = before in contexts or before.istitle()
        return is_led and f"{before} {word[-_ENDING:].lower()}" not in contexts
