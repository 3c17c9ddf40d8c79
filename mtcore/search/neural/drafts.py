"""A model's hypothesis as a draft: in the system's own tokens, linked to its source, and judged."""

import bisect
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.search.neural.linking import by_word, link_words
from mtcore.search.neural.network import UNKNOWN, Hypothesis, Network
from mtcore.search.neural.pieces import WORD_START, joined
from mtcore.search.neural.prompts import Prompt
from mtcore.text.forms import bare, is_form_of
from mtcore.text.passage import Edit, Links, edited
from mtcore.text.segment import Forced, Segment, Span
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import CLASSES, TEXT, escape, is_word, plain

_STAND_IN = re.compile(r"X\d+|(?<![A-Za-z\d])\d+")
_DASH = re.compile(rf"{WORD_START}[-–—] \D+")  # as two pieces; not a minus
_DROPPED_RUN = 3  # neglected words in a row
_MOST_LEFT = 4  # untranslated words, if they are most of the source's
_MOST_GROWTH, _SLACK = 2.5, 8  # of a draft's pieces over its source's


class Draft(NamedTuple):
    """Of the tokens `span` of a segment. Source positions count from the start of that."""

    span: Span
    tokens: list[str]
    links: Links
    log_probability: float  # the mean over its pieces
    neglect: np.ndarray  # of each source word, from 0 to 1
    left: list[bool]  # for each source word, that it stands untranslated
    planted: Sequence[Forced]
    lacking: list[Forced]  # the glossary's terms that it does not have
    lost: list[Forced]  # the things to copy, likewise
    neglected: set[int]  # the source words in a row that it has not translated
    is_garbled: bool  # it repeats or invents text, or is a copy of its source
    is_ordered: bool  # its placeholders are in an order that they may have

    @property
    def dropped(self) -> set[int]:
        first = self.span[0]
        return self.neglected.union(*(range(t.start - first, t.stop - first) for t in self.lost))

    @property
    def is_sound(self) -> bool:
        """Whether it could be the translation as it stands."""
        return self.is_ordered and not (self.lacking or self.dropped or self.is_garbled)


class DraftReader:
    def __init__(self, network: Network, target: Steps) -> None:
        self._network, self._usage = network, target.usage
        # The model's own capitals and signs are kept.
        cutting = [step for step in target.record if step[0] in ("sentences", "words")]
        self._cutting = Steps(cutting, target.usage)

    def read(
        self,
        segment: Segment,
        prompt: Prompt,
        hypothesis: Hypothesis,
        known: Mapping[int, Collection[str]],
    ) -> Draft:
        """`known` has the stems of the usual translations of the segment's words."""
        first, stop = prompt.span
        source, pieces = segment.tokens[first:stop], self._spelled_out(hypothesis.pieces)
        if "…" in segment.text and "..." not in segment.text:  # Tokenizers spell it out.
            pieces = [piece.replace("...", "…") for piece in pieces]
        if is_word(source[0]) and _DASH.fullmatch(" ".join(pieces[:2])):
            pieces[0] = WORD_START  # Models learn it from subtitles and lists.
        tokens, owners, certain, is_invented = self._tokens(segment, prompt, pieces)
        shape = len(tokens), len(source)
        shares = np.zeros(shape, np.float32)
        if tokens and prompt.owners:
            sources = [at - first for at in prompt.owners]
            shares = by_word(hypothesis.attention, sources, owners, shape)
        written = {first + i for i, _ in certain}
        lost = [_copy(segment, prompt, at) for at in prompt.stand_ins if at not in written]
        lacking = []
        inflecting = [t for t in segment.forced if first <= t.start < stop]
        for term in dict.fromkeys([*inflecting, *prompt.planted]):
            if term.start not in prompt.fixed:
                links = _find(term, first, tokens, shares, certain, term in prompt.planted)
                certain += links
                lacking += [term] * (not links and term in inflecting)
        hints = {at - first: known[at] for at in range(first, stop) if at in known}
        words = list(map(plain, source)), list(map(plain, tokens))
        links, neglect = link_words(shares, *words, hints, certain)
        neglect *= [is_word(token) for token in source]
        places = dict(certain)
        order = [places[at - first] for at in segment.ordered if at - first in places]
        parts = {part for token in tokens for part in token.split("-")}
        common = [len(word) > 2 and word.isalpha() and word.islower() for word in source]
        left = [is_common and word in parts for is_common, word in zip(common, source, strict=True)]
        is_garbled = (
            is_invented
            or _invents_a_number(segment.text, source, tokens, links, certain)
            or not (hypothesis.is_ended and tokens)
            or UNKNOWN in pieces
            or (sum(left) >= _MOST_LEFT and 3 * sum(left) > 2 * sum(common))
            or len(pieces) > _MOST_GROWTH * len(prompt.owners) + _SLACK
            or _repeats(tokens) > _repeats(source) + 1
            or _stutters(tokens) > _stutters(source)
        )
        return Draft(
            prompt.span,
            tokens,
            links,
            hypothesis.log_probability,
            neglect,
            left,
            prompt.planted,
            lacking,
            lost,
            _neglected_runs(neglect),
            is_garbled,
            order == sorted(order),
        )

    def _tokens(
        self, segment: Segment, prompt: Prompt, pieces: list[str]
    ) -> tuple[list[str], list[int], Links, bool]:
        """The tokens, each piece's token, the links of copies, and whether one is invented."""
        text, piece_spans = joined(pieces)
        left, edits, copied, is_invented = dict(prompt.stand_ins), [], [], False
        for match in _STAND_IN.finditer(text):
            at = next((at for at, name in left.items() if name == match[0]), None)
            if at is not None:
                del left[at]
                edits.append(Edit(*match.span(), plain(TEXT)))
                copied.append(at)
            elif match[0] in prompt.stand_ins.values():
                is_invented = True
        text, spans = edited(text, [*piece_spans, *(edit[:2] for edit in edits)], edits)
        copies = {start: at for (start, _), at in zip(spans[len(pieces) :], copied, strict=True)}
        passage = self._cutting.prepare(text, split=False)
        tokens, starts, links = list[str](), list[int](), Links()
        for token, (start, stop) in zip(passage.segments[0].tokens, passage.spans(), strict=True):
            own = [token]
            if token in CLASSES and (at := copies.pop(start, None)) is not None:
                term = _copy(segment, prompt, at)
                own = list(term.target)
                links += diagonal(term, prompt.span[0], len(tokens), len(own))
            elif token in CLASSES:  # such as "und/oder", which only looks like a path
                own = [escape(text[start:stop])]
            elif is_word(token) and not (prompt.span[0] or any(map(is_word, tokens))):
                own = [self._in_usual_case(token)]
            tokens += own
            starts += [start] * len(own)
        owners = [max(bisect.bisect(starts, start) - 1, 0) for start, _ in spans[: len(pieces)]]
        return tokens, owners, links, is_invented or bool(copies)

    def _in_usual_case(self, word: str) -> str:
        """A sentence's first word as the corpus spells it. The text steps put the capital back."""
        usual = self._usage.usual(word) or word
        is_kept = word.isupper() or usual.lower() != word.lower() or usual[1:] != word[1:]
        return word if is_kept and len(word) > 1 else usual

    def _spelled_out(self, pieces: list[str]) -> list[str]:
        """A model writes UNKNOWN for a letter that it lacks, as T5 does for the Ä of "Ändern"."""
        pieces = list(pieces)
        for at in [at for at, piece in enumerate(pieces) if piece == UNKNOWN]:
            before = re.search(r"[^\W\d_]*\Z", joined(pieces[:at])[0])
            after = re.match(r"[^\W\d_]*", joined(pieces[at + 1 :])[0])
            assert before and after
            pieces[at] = self._letter(before[0], after[0]) or UNKNOWN
        return pieces

    def _letter(self, before: str, after: str) -> str | None:
        """That which makes a word of the corpus, or else the capital that fits most pieces."""
        letters = self._lacking_letters
        for letter in letters if before or after else ():
            if self._usage.usual(before + letter + after) and letter.isupper() != bool(before):
                return letter
        capitals = [each for each in letters if each.lower() in self._network.target_pieces]

        def likeness(letter: str) -> list[int]:
            starts = [(letter.lower() + after)[:size] for size in (4, 3, 2)]
            return [self._spellings.count(each if after else f" ▁{each} ") for each in starts]

        best = max(capitals, key=likeness, default="")
        return best if best and not before and any(likeness(best)) else None

    @functools.cached_property
    def _spellings(self) -> str:
        return f" {' '.join(self._network.target_pieces)} "

    @functools.cached_property
    def _lacking_letters(self) -> list[str]:
        pieces = self._network.target_pieces
        letters = {piece.upper() for piece in pieces if len(piece) == 1}
        letters.update("".join(self._usage.counts))
        return sorted(each for each in letters - pieces if len(each) == 1 and each.isalpha())


def _copy(segment: Segment, prompt: Prompt, at: int) -> Forced:
    """What a stand-in stands for."""
    return prompt.fixed.get(at) or Forced(at, at + 1, (segment.tokens[at],))


def diagonal(term: Forced, first: int, place: int, size: int) -> Links:
    """From a term's words to `size` tokens at `place`, in order."""
    width = term.stop - term.start
    steps = max(width, size)
    return [
        (term.start - first + k * width // steps, place + k * size // steps) for k in range(steps)
    ]


def _find(
    term: Forced, first: int, tokens: list[str], shares: np.ndarray, taken: Links, is_planted: bool
) -> Links:
    """The links to a term in any of its forms. In its own form, it gets its own tokens.

    A model that was not shown the term may have written another word that starts alike.
    """
    wanted, size = list(map(plain, term.target)), len(term.target)
    may_lose = 2 if is_planted or size > 1 else 0
    used = {j for _, j in taken}
    attention = shares[:, term.start - first : term.stop - first].sum(axis=1)

    def is_at(at: int) -> bool:
        words = list(map(plain, tokens[at : at + size]))
        if size == 1 < len(wanted[0]) // 2 and bare(wanted[0]) in bare(words[0]):
            return at == 0 or attention[at] > 0.1  # within a compound
        return all(is_form_of(*pair, may_lose) for pair in zip(words, wanted, strict=True))

    places = [
        at
        for at in range(len(tokens) - size + 1)
        if used.isdisjoint(range(at, at + size)) and is_at(at)
    ]
    if not places:
        return []
    at = max(places, key=lambda at: attention[at : at + size].sum())
    found = [plain(token).casefold() for token in tokens[at : at + size]]
    if found == [word.casefold() for word in wanted]:
        tokens[at : at + size] = term.target
    elif size == 1 and not is_form_of(found[0], wanted[0]):
        # The compound's other words are linked to it by attention, as far as they are next to it.
        near = [term.start - first - 1, term.stop - first]
        others = [(i, at) for i in near if 0 <= i < shares.shape[1] and shares[at, i] > 0.2]
        return diagonal(term, first, at, size) + others
    return diagonal(term, first, at, size)


def _invents_a_number(
    text: str, source: list[str], tokens: list[str], links: Links, certain: Links
) -> bool:
    """New digits must be all that some word has become, as 48 is for "forty-eight"."""
    copied = {j for _, j in certain}
    for at, token in enumerate(tokens):
        new = [each for each in _STAND_IN.findall(plain(token)) if each not in text]
        if new and at not in copied:
            own = {i for i, j in links if j == at}
            is_of_words = all(is_word(source[i]) for i in own)
            is_alone = own - {i for i, j in links if j != at and is_word(tokens[j])}
            if not (all(map(str.isdigit, new)) and is_of_words and is_alone):
                return True
    return False


def _neglected_runs(neglect: np.ndarray) -> set[int]:
    groups = itertools.groupby(range(len(neglect)), lambda at: neglect[at] > 0)
    runs = (list(run) for is_neglected, run in groups if is_neglected)
    return {at for run in runs if len(run) >= _DROPPED_RUN for at in run}


def _repeats(tokens: Sequence[str]) -> int:
    """How often its commonest three words in a row occur."""
    words = list(filter(is_word, tokens))
    return max(Counter(zip(words, words[1:], words[2:], strict=False)).values(), default=1)


def _stutters(tokens: Sequence[str]) -> int:
    """How often it has the same long word, or the same several words, twice in a row."""
    words = [token.casefold() for token in tokens]
    return sum(
        words[at : at + size] == words[at + size : at + 2 * size]
        and sum(len(word) for word in words[at : at + size] if is_word(word)) > 4
        for at in range(len(words))
        for size in range(1, min((len(words) - at) // 2, 8) + 1)
        if words[at] == words[at + size]
    )
