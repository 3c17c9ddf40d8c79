"""Finish a translation whose start a person has typed.

The part of it that belongs to the last source sentence it has reached is a prefix in the search.
What was typed comes back as it is, followed by what the search put after it.
"""

import functools
import itertools
import re
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.search.searcher import Candidate, Found, Query
from mtcore.syntaxes.parsing import parse
from mtcore.text.message import Message
from mtcore.text.passage import Output
from mtcore.text.segment import Segment
from mtcore.text.tokens import CLASSES, is_unspaced, is_word, plain
from mtcore.text.usage import fold
from mtcore.translator.editing import coverage
from mtcore.translator.editing.copies import cut_after, rest_of_copy, with_copies_once
from mtcore.translator.path import Path
from mtcore.translator.restoring import Restorer
from storage.columns import Ragged

_MOST_ENDINGS = 6  # of a word that is half typed are tried
_ENDED = re.compile(r"(%?\w*)([.!?。！？؟।])[^\w\s]*\s*\Z")
_BREAK = re.compile(r"[.!?]\s+\S")
_OPENED = re.compile(r"(?:^|\s)<\w[^<>]*(?<!/)>\Z")  # a tag that has a space before it
_NEARLY_ALL = 0.7  # of a sentence's letters


class _Begun(NamedTuple):
    """The source sentence that a typed text has reached, and its tokens for that one."""

    number: int
    prefix: tuple[str, ...]


class Completer:
    """For one source. `words` are those of the target language."""

    def __init__(self, path: Path, source: str, words: Vocabulary) -> None:
        self._path, self._words, self.target = path, words, path.known.target
        self.passage = path.prepare(source)
        # The search knows nothing of a syntax such as ICU, and would translate its keywords.
        self.is_plain = not path.known.source.has_marks or [
            each.text for each in parse(Message(source)).messages
        ] == [source]

    def complete(self, typed: str, best: str) -> str:
        """The whole translation, which starts with `typed`. `best` is the one with no prefix."""
        if not self.is_plain:
            return typed + best[cut_after(typed, best) :]
        typed += rest_of_copy(self.passage, typed)
        begun = self._begun(typed)
        texts = [typed + ending for ending in self._endings(typed, begun)] or [typed]
        options = [begun if text == typed else self._begun(text) for text in texts]
        found = self.search([self.prefixed(*each) for each in options]).candidates
        at = max(range(len(texts)), key=lambda at: found[at][0].score)
        return texts[at] + self._rest(texts[at], options[at], found[at][0])

    def search(self, segments: list[Segment], alternatives: int = 0) -> Found:
        classes = self._path.known.source.classes
        query = Query(lambda _: "A sentence", 1, True, True, classes, alternatives=alternatives)
        return self._path.searcher.search(segments, query)

    def restored(self, chosen: list[Candidate]) -> Output:
        path = self._path
        restorer = Restorer(path.known.source, self.target, path.searcher.features, path.quantities)
        return restorer.output(self.passage, chosen)

    def prefixed(self, number: int, prefix: tuple[str, ...]) -> Segment:
        """A copy that the sentence lacks is left out, since the search can only copy."""
        segment, kept = self.passage.segments[number], list[str]()
        for token in prefix:
            if token not in CLASSES or kept.count(token) < segment.tokens.count(token):
                kept.append(token)
        return replace(segment, prefix=tuple(kept))

    def shares(self, typed: str, is_whole: bool) -> list[tuple[str, ...]]:
        """The typed tokens for each source sentence, up to the last that they have reached."""
        sentences = [list(each.tokens) for each in self.target.prepare(typed).segments]
        # Within one source sentence, a full stop would pass for its end.
        for tokens in sentences[:-1] if not is_whole else ():
            if tokens[1:] and coverage.has_stop(tokens):
                tokens.pop()
        starts = [0]
        if self.passage.segments[1:]:
            starts = coverage.shares(sentences, [each.tokens for each in self._free], is_whole)
        tokens = [token for sentence in sentences for token in sentence]
        return [tuple(tokens[a:b]) for a, b in itertools.pairwise([*starts, len(tokens)])]

    @functools.cached_property
    def _free(self) -> list[Candidate]:
        return [own[0] for own in self.search(self.passage.segments).candidates]

    def _begun(self, typed: str) -> _Begun:
        *done, prefix = self.shares(typed, is_whole=False)
        if prefix[1:] and coverage.has_stop(prefix) and self._is_ended(typed, len(done), prefix):
            prefix = prefix[:-1]
        return _Begun(len(done), prefix)

    def _endings(self, typed: str, begun: _Begun) -> list[str]:
        """If the last word typed is not whole, what would make it one of the source's options."""
        start = fold(plain(begun.prefix[-1])) if begun.prefix else ""
        if not (start and is_word(start) and fold(typed).endswith(start)):
            return []
        if len(start) > 1 and self._words.ids(Ragged.of_strings(begun.prefix[-1:]))[0] >= 0:
            return []
        offered = self.search([self.passage.segments[begun.number]], alternatives=1).words
        words = map(plain, offered)
        endings = [word[len(start) :] for word in words if fold(word[: len(start)]) == start]
        return [] if "" in endings else list(dict.fromkeys(endings))[:_MOST_ENDINGS]

    def _rest(self, typed: str, begun: _Begun, found: Candidate) -> str:
        number, prefix = begun.number, self.prefixed(*begun).prefix
        others = self._free if self.passage.segments[1:] else []
        output = self.restored([*others[:number], found, *others[number + 1 :]])
        tokens = output.sentences[number].tokens
        first = sum(len(sentence.tokens) for sentence in output.sentences[:number])
        spans = output.spans[first : first + len(tokens)]
        said = min(len(prefix), len(tokens))
        if len(tokens) != len(found.tokens):
            said = _count_of(prefix, tokens)
        text, end = output.text, spans[-1][1] if spans else len(output.text)
        cut = spans[said - 1][1] if said else spans[0][0] if spans else end
        rest, is_paused = text[cut:], any(plain(each) in coverage.PAUSES for each in prefix[-2:])
        if self._is_ended(typed, number, prefix):
            rest = text[end:]
            if self._is_split(typed, number, prefix, tokens[said:]):
                rest = " " + self.target.usage.capitalized(text[cut:].lstrip(" ,;:"))
            else:
                cut = end
        elif (number and not said) or (is_paused and cut == end and rest.startswith(" ")):
            rest = self._joined(rest.lstrip(" "))
        elif not (is_paused and cut == end):
            rest = text[cut:end] + self._lost_stop(number, found) + text[end:]
        return _spaced(typed, with_copies_once(self.passage, typed, text[:cut], rest))

    def _lost_stop(self, number: int, found: Candidate) -> str:
        """The search may have let a typed word stand for the source's full stop."""
        if not coverage.has_stop(self.passage.segments[number].tokens):
            return ""
        if any(plain(each) in coverage.STOPS for each in found.tokens[-2:]):
            return ""
        free = self._free[number].tokens
        return plain(free[-1]) if coverage.has_stop(free) else ""

    def _joined(self, sentence: str) -> str:
        """The source's next sentence, as the rest of one that the user has not ended."""
        first = re.match(r"\w+", sentence)
        if first and (self.target.usage.usual(first[0]) or "").islower():
            sentence = sentence[0].lower() + sentence[1:]
        return sentence if is_unspaced(sentence) else f" {sentence}"

    def _is_ended(self, typed: str, number: int, prefix: tuple[str, ...]) -> bool:
        """Whether the user has ended the sentence."""
        source, words = self.passage.segments[number].text, self.target.prepare(typed).plain
        # Where the source is not cut into sentences, it may have more of them than were typed.
        if len(_BREAK.findall(words)) < len(_BREAK.findall(source)):
            return self._has_nearly_all(number, prefix) and bool(_ENDED.search(words[-200:]))
        if not (ended := _ENDED.search(words[-200:])):
            is_alike = source.endswith((":", "…")) and words.rstrip().endswith(source[-1])
            return is_alike and self._has_nearly_all(number, prefix)
        last = ended[1] if ended[2] == "." and not ended[1].startswith("%") else ""
        is_doubtful = last and (last.isdecimal() or self.target.usage.is_abbreviation(last))
        return not is_doubtful or self._has_nearly_all(number, prefix)

    def _has_nearly_all(self, number: int, prefix: tuple[str, ...]) -> bool:
        return coverage.letters(prefix) >= _NEARLY_ALL * coverage.letters(self._free[number].tokens)

    def _is_split(self, typed: str, number: int, prefix: tuple[str, ...], left: list[str]) -> bool:
        """Whether an ended sentence is plainly only a part of its source's, with more to come."""
        goes_on = typed[-1].isspace() or self.passage.segments[number + 1 :]
        if not goes_on or sum(map(is_word, left)) < 3 or self._has_nearly_all(number, prefix):
            return False
        return 2 * coverage.overlap(prefix, self._free[number].tokens) > coverage.letters(prefix)


def _count_of(prefix: tuple[str, ...], tokens: list[str]) -> int:
    """How many `tokens` spell the prefix, where restoring has made one token of a term."""
    wanted = "".join(map(_letters, prefix))
    said = itertools.accumulate(map(_letters, tokens[: len(prefix)]), initial="")
    return -min((Levenshtein.distance(each, wanted), -at) for at, each in enumerate(said))[1]


def _letters(token: str) -> str:
    return "" if token in CLASSES else "".join(fold(plain(token)).split())


def _spaced(typed: str, rest: str) -> str:
    if not typed or typed[-1].isspace() or _OPENED.search(typed[-2000:]):
        return rest.lstrip(" ") if typed else rest
    would_merge = (typed[-1] + rest[:1]).isalnum() and rest and not is_unspaced(rest)
    return " " + rest if would_merge and not is_unspaced(typed[-1]) else rest
