"""Marks the words that look like names, so that an unknown one is copied and not split.

In most languages a capital is enough. Where every noun has one, a name is told by its lack of an
article: "in Mannheim", "Herr Steinberg". Some nouns need none either, as in "in Arbeitskleidung",
so training notes how the nouns end that follow each word that is no article or adjective.

A context is such a word, or such a word with a space and an ending. A word that few nouns follow
shares their endings with the others of its kind, under `_ANY`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from mtcore.text.passage import Passage, Step
from mtcore.text.tokens import JOINER, NUMBER, is_word

_START, _ANY = "<s>", "<any>"
_ENDING = 4  # letters
_LONGEST_UNIT = 4
_LONGEST_NAME = 13  # A longer word is far likelier a compound.
_RARE = 5
_KNOWN = 20  # A word seen more often than this has a translation of its own.
# Articles and adjectives stand before a capital more often than this, and prepositions less.
_CAPITAL_SHARE = 0.35
_NAME_SHARE = 0.1
_KEPT_SHARE = 0.8
_ENOUGH_ENDINGS = 100


def learn_contexts(pairs: Iterable[tuple[str, str]]) -> frozenset[str]:
    """From lines of tokens. A capitalized word that a line's translation has too is a name."""
    counts, capitals, names = Counter[str](), Counter[str](), Counter[str]()
    endings = defaultdict(set)
    for line, translation in pairs:
        tokens, shared = line.split(" "), translation.split(" ")
        counts.update(tokens)
        for before, word in pairwise([_START, *tokens]):
            if word[:1].isupper():
                capitals[before] += 1
                if word in shared:
                    names[before] += 1
                else:
                    endings[before].add(_ending(word))
    contexts = {f"{_START} {ending}" for ending in endings[_START]}
    for word, count in counts.items():
        is_bare = capitals[word] < _CAPITAL_SHARE * count or names[word] > _NAME_SHARE * count
        if word.istitle():
            contexts.update(f"{word} {ending}" for ending in endings[word])
        elif is_bare and count > _RARE:
            is_own = len(endings[word]) >= _ENOUGH_ENDINGS
            contexts.add(word if is_own else f"{word} {_ANY}")
            for key in (word, _ANY) if is_own else (_ANY,):
                contexts.update(f"{key} {ending}" for ending in endings[word])
    return frozenset(contexts)


def keeps_rare_words(pairs: Iterable[tuple[str, str]], counts: Mapping[str, int]) -> bool:
    """Whether they translate as themselves, as between two varieties of one language."""
    kept = [
        f" {word} " in f" {translation} "
        for line, translation in pairs
        for word in line.split(" ")
        if word and counts.get(word, 0) <= _RARE and is_word(word)
    ]
    return sum(kept) > _KEPT_SHARE * len(kept)


def _ending(word: str) -> str:
    return word[-_ENDING:].lower()


class Names(Step):
    def apply(self, passage: Passage) -> None:
        counts = self.usage.counts
        for segment in passage.segments:
            tokens = segment.tokens
            if self.usage.keeps_rare_words:
                segment.names = list(range(len(tokens)))
                continue
            segment.names = [
                at
                for at, token in enumerate(tokens)
                if counts.get(token, 0) <= _KNOWN and is_word(token) and self._is_name(tokens, at)
            ]

    def _is_name(self, tokens: list[str], at: int) -> bool:
        word, before = tokens[at], tokens[at - 1] if at else _START
        if word.islower():  # A unit after a number is best copied too.
            return len(word) <= _LONGEST_UNIT and NUMBER in tokens[max(at - 2, 0) : at]
        if not word[0].isupper():
            return False
        if not self.usage.capitalizes_nouns or word.isupper():
            return True
        if at > 1 and before == f"{JOINER}.":  # as in "Dr. Steinberg"
            return tokens[at - 2].istitle()
        if len(word) > _LONGEST_NAME:
            return False
        contexts = self.usage.name_contexts
        if f"{before} {_ANY}" in contexts:
            before = _ANY
        is_bare = before in contexts or before in (_START, _ANY) or before.istitle()
        # The shorter ending is that of a noun of three letters, which may end a compound too.
        endings = _ending(word), _ending(word)[1:]
        return is_bare and not any(f"{before} {ending}" in contexts for ending in endings)
