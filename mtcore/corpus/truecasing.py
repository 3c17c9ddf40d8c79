"""Truecasing, by the rule of Moses: a sentence's first word takes the form it has elsewhere."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from storage.columns import Ragged, take

_OPENING = r"(?:[(\[\"'„“«¿¡–—-] )*"
_FIRST = re.compile(rf"((?:^|(?<= [.?!:] )){_OPENING})([^ \n]+)", re.MULTILINE)
_CAPITAL = re.compile(rf"((?:^|(?<= [.?!] )){_OPENING})([^\W\d_])(?![^ ]*[:@])")


def inner_forms(text: str) -> Vocabulary:
    """The counts of the tokens that do not start a sentence, in lines of tokens."""
    counts = Counter(text.split())
    counts.subtract(word for _, word in _FIRST.findall(text))
    counts = +counts
    return Vocabulary.of_words(Ragged.of_strings(counts), np.fromiter(counts.values(), np.int64))


class Truecaser(NamedTuple):
    """Row i of `forms` is the commonest form of the lowercase word with id i."""

    lowercase: Vocabulary
    forms: Ragged

    @staticmethod
    def of_counts(counts: Vocabulary) -> "Truecaser":
        # Lowercase comes last in byte order, and so wins a tie.
        by_count = take(counts.words, np.argsort(counts.counts, kind="stable")).to_strings()
        best = {form.lower(): form for form in by_count}
        lowercase = Vocabulary.of_words(Ragged.of_strings(best))
        forms = Ragged.of_strings(best[word] for word in lowercase.words.to_strings())
        return Truecaser(lowercase, forms)

    @staticmethod
    def of_arrays(arrays: Mapping[str, Any]) -> "Truecaser":
        return Truecaser(Vocabulary.of_arrays(arrays), arrays["forms"])

    def arrays(self) -> dict[str, Any]:
        return self.lowercase.arrays() | {"forms": self.forms}

    def apply(self, lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        firsts = list({word for _, word in _FIRST.findall(text)})
        ids = self.lowercase.ids(Ragged.of_strings(word.lower() for word in firsts))
        known = [word for word, id_ in zip(firsts, ids, strict=True) if id_ >= 0]
        forms = dict(zip(known, take(self.forms, ids[ids >= 0]).to_strings(), strict=True))
        text = _FIRST.sub(lambda match: match[1] + forms.get(match[2], match[2]), text)
        return text.split("\n") if lines else []


def capitalize(line: str) -> str:
    """A line of tokens with a capital at the start of each sentence."""
    return _CAPITAL.sub(lambda match: match[1] + match[2].title(), line)
