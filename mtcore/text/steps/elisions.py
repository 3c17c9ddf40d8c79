"""Reads an unknown word such as "l'éléphant" as the two known words "le éléphant".

An apostrophe stays in its word, so a corpus has only some of the words that a clitic can join.
"""

import functools
import re
from collections import Counter

from mtcore.text.passage import Passage, Step
from mtcore.text.segment import Segment

_ELIDED = re.compile(r"([^\W\d_]{1,4})['’]([^\W\d_]{3,})")
_LEAST_HOSTS = 20  # the words that the corpus must have after a clitic
_VOWELS = "aeiou"


class Elisions(Step):
    @functools.cached_property
    def _full_forms(self) -> dict[str, str]:
        """Each clitic's commonest word with one more vowel."""
        counts = self.usage.counts
        matches = (_ELIDED.fullmatch(word) for word in counts if "'" in word or "’" in word)
        hosts = Counter(match[1] for match in matches if match and counts.get(match[2]))
        clitics = [clitic for clitic, count in hosts.items() if count >= _LEAST_HOSTS]
        forms = {
            clitic: max((clitic + vowel for vowel in _VOWELS), key=lambda word: counts.get(word, 0))
            for clitic in clitics
        }
        return {clitic: form for clitic, form in forms.items() if counts.get(form)}

    def apply(self, passage: Passage) -> None:
        if "'" in passage.plain or "’" in passage.plain:
            for segment in passage.segments:
                for at in reversed(range(len(segment.tokens))):
                    self._expand(segment, at)

    def _expand(self, segment: Segment, at: int) -> None:
        match = _ELIDED.fullmatch(segment.tokens[at])
        if not match or self.usage.usual(match[0]) or not self.usage.usual(match[2]):
            return
        if form := self._full_forms.get(match[1].lower()):
            (start, stop), size = segment.spans[at], match.start(2)
            segment.tokens[at : at + 1] = form.upper() if match[0].isupper() else form, match[2]
            segment.spans[at : at + 1] = (start, start + size), (start + size, stop)
            segment.copied = [place + (place > at) for place in segment.copied]
            segment.ordered = [place + (place > at) for place in segment.ordered]
            segment.zones = [(a + (a > at), b + (b > at)) for a, b in segment.zones]
