"""Finish a translation whose start a person has typed.

The start is cut into sentences, and each is the prefix of the source sentence of its number. What
was typed comes back as it is, followed by what the decoder put after it.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.search.decoder import Decoder
from mtcore.search.results import Batch, Candidates, word_links
from mtcore.text.passage import Output, Passage, Sentence
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import CLASSES, is_unspaced, is_word, plain
from mtcore.text.usage import fold
from storage.columns import Ragged, take

_MOST_ENDINGS = 6  # of a word that is half typed are tried
_ENDED = re.compile(r"(\w*)[.!?。！？؟।][^\w\s]*\s*\Z")
_BREAK = re.compile(r"[.!?]\s+\S")

Prepare = Callable[[list[str]], list[Passage]]


class Decoded(NamedTuple):
    """The search's best translation of a source that begins with the tokens of `typed`."""

    typed: str
    passage: Passage
    batch: Batch
    found: Candidates
    output: Output


class Completer:
    """`words` are those of the target language."""

    def __init__(
        self, decoder: Decoder, steps: tuple[Steps, Steps], prepare: Prepare, words: Vocabulary
    ) -> None:
        self._decoder, self._prepare, self._words = decoder, prepare, words
        self._source, self.target = steps

    def decode(self, source: str, typed: str) -> Decoded:
        [passage] = self._prepare([source])
        self._set_prefixes(passage, typed)
        batch = self._decoder.fetch(
            passage.segments, lambda _: "A sentence", True, self._source.classes
        )
        found = self._decoder.candidates(batch, 1)
        texts = batch.vocabulary.decode(found.words).to_strings()
        sentences = [
            Sentence(text.split(" ") if text else [], links)
            for text, links in zip(texts, word_links(batch, found), strict=True)
        ]
        output = self._source.restore(passage, sentences, self.target)
        return Decoded(typed, passage, batch, found, output)

    def complete(self, source: str, typed: str) -> str:
        """The whole translation, which starts with `typed`."""
        decoded = self.decode(source, typed)
        if longer := [self.decode(source, typed + ending) for ending in self._endings(decoded)]:
            decoded = max(longer, key=lambda each: each.found.scores.sum())
        return decoded.typed + self._rest(decoded)

    def _set_prefixes(self, passage: Passage, typed: str) -> None:
        """A copy that the source lacks is left out, since the search can only copy."""
        segments = passage.segments
        sentences = self.target.prepare(typed, split=len(segments) > 1).segments
        for number, sentence in enumerate(sentences):
            segments[min(number, len(segments) - 1)].prefix += tuple(sentence.tokens)
        for segment in segments if self._source.classes else ():
            left, kept = Counter(segment.tokens), []
            for token in segment.prefix:
                left[token] -= 1
                if token not in CLASSES or left[token] >= 0:
                    kept.append(token)
            segment.prefix = tuple(kept)

    def _endings(self, decoded: Decoded) -> list[str]:
        """If the last word typed is not whole, what would make it one of the source's options."""
        tokens = [token for segment in decoded.passage.segments for token in segment.prefix]
        begun = fold(plain(tokens[-1])) if tokens else ""
        if not (begun and is_word(begun) and fold(decoded.typed).endswith(begun)):
            return []
        if len(begun) > 1 and self._words.ids(Ragged.of_strings(tokens[-1:]))[0] >= 0:
            return []
        number = max(at for at, each in enumerate(decoded.passage.segments) if each.prefix)
        segment = self._prepare([decoded.passage.text])[0].segments[number]
        batch = self._decoder.fetch([segment], lambda _: "A sentence", False, self._source.classes)
        counts = np.bincount(batch.pairs.targets.data)
        offered = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        words = map(plain, take(batch.vocabulary.words, offered).to_strings())
        endings = [word[len(begun) :] for word in words if fold(word[: len(begun)]) == begun]
        return [] if "" in endings else list(dict.fromkeys(endings))[:_MOST_ENDINGS]

    def _rest(self, decoded: Decoded) -> str:
        typed, passage, text = decoded.typed, decoded.passage, decoded.output.text
        cut = _end_of_prefix(decoded, self._is_finished(decoded))
        rest = _with_copies_once(passage, typed, text[:cut], text[cut:])
        if not typed or typed[-1].isspace():
            return rest.lstrip(" ") if typed else rest
        would_merge = (typed[-1] + rest[:1]).isalnum() and rest and not is_unspaced(rest)
        return " " + rest if would_merge and not is_unspaced(typed[-1]) else rest

    def _is_finished(self, decoded: Decoded) -> bool:
        """A sentence that the user has ended gets no more words, whatever it leaves out."""
        ended = _ENDED.search(decoded.typed[-200:])
        if not ended or ended[1].isdecimal() or self.target.usage.is_abbreviation(ended[1] or "_"):
            return False
        # Where the source is not cut into sentences, it may have more of them than were typed.
        begun = (segment.text for segment in decoded.passage.segments if segment.prefix)
        return len(_BREAK.findall(decoded.typed)) >= sum(len(_BREAK.findall(t)) for t in begun)


def _end_of_prefix(decoded: Decoded, is_finished: bool) -> int:
    """Where the restored text has said what was typed, though maybe in another case or spacing."""
    segments, output = decoded.passage.segments, decoded.output
    last = max((at for at, segment in enumerate(segments) if segment.prefix), default=0)
    first = sum(len(sentence.tokens) for sentence in output.sentences[:last])
    size = len(output.sentences[last].tokens)
    stops = [0, *(stop for _, stop in output.spans)][first : first + size + 1]
    if is_finished:
        return stops[-1]
    typed, decoded_size = len(segments[last].prefix), int(decoded.found.words.lengths[last])
    if size == decoded_size:
        return stops[min(typed, size)]
    # Restoring has made one token of a term, so the letters must tell.
    wanted = "".join(map(_letters, segments[last].prefix))
    said = itertools.accumulate(map(_letters, output.sentences[last].tokens[:typed]), initial="")
    misfits = [(Levenshtein.distance(each, wanted), -at) for at, each in enumerate(said)]
    return stops[misfits.index(min(misfits))]


def _letters(token: str) -> str:
    return "" if token in CLASSES else "".join(fold(plain(token)).split())


def _with_copies_once(passage: Passage, typed: str, head: str, rest: str) -> str:
    """The user may have typed other tags, numbers or placeholders than the decoder put in `head`.

    One that was typed leaves `rest`, and one that is still owed takes its place.
    """
    copies = {passage.text[start:stop] for start, stop in passage.copies()}
    if not copies:
        return rest
    longest_first = sorted(copies, key=len, reverse=True)
    pattern = re.compile("|".join(map(_whole, longest_first)))
    spare, owed = Counter(pattern.findall(typed)), []
    for copy in pattern.findall(head):
        if spare[copy]:
            spare[copy] -= 1
        else:
            owed.append(copy)
    tags, values = [c for c in owed if c[0] == "<"], [c for c in owed if c[0] != "<"]

    def once(match: re.Match[str]) -> str:
        if not spare[match[0]]:
            return match[0]
        spare[match[0]] -= 1
        return "" if match[0][0] == "<" else values.pop(0) if values else match[0]

    return "".join(tags) + pattern.sub(once, rest)


def _whole(copy: str) -> str:
    """A pattern for it that matches no part of a longer number."""
    return r"(?<!\d)" * copy[0].isdigit() + re.escape(copy) + r"(?!\d)" * copy[-1].isdigit()
