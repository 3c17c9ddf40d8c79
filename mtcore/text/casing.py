"""Gives the models each word in its usual case, and gives a translation its source's capitals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from mtcore.text.passage import Output, Passage, Sentence, Step, translated
from mtcore.text.segment import Segment
from mtcore.text.tokens import CLASSES, JOINER, is_word
from mtcore.text.usage import Usage

_PERIOD = f"{JOINER}."
_ENDS = frozenset([_PERIOD, f"{JOINER}!", f"{JOINER}?", ".", "!", "?"])
_COLONS = frozenset([f"{JOINER}:", ":", *(quote + JOINER for quote in "\"“„«»‘'(")])
_LONGEST_MINOR_WORD = 4  # which a title may leave in lowercase
_LONGEST_ACRONYM = 3
_SELDOM = 0.1  # of a form's count to that of its word's usual form


def sentence_starts(tokens: Sequence[str], usage: Usage) -> Iterator[int]:
    """The first word of each sentence, unless a thing to copy comes before it."""
    inner = tokens[:-1]
    ends = () if _ENDS.isdisjoint(inner) else [at for at, each in enumerate(inner) if each in _ENDS]
    for end in [-1, *ends]:
        if end > 0 and tokens[end] == _PERIOD:
            before = tokens[end - 1]
            if before in CLASSES or usage.is_abbreviation(before):
                continue
        for at in range(end + 1, len(tokens)):
            if is_word(tokens[at]):
                yield at
            if is_word(tokens[at]) or tokens[at] in CLASSES or tokens[at] in _ENDS:
                break


def count_forms(lines: Iterable[str]) -> Counter[str]:
    """What `Usage.counts` holds, for lines of tokens."""
    counts: Counter[str] = Counter()
    unknown, doubtful = Usage(), []
    for line in filter(None, lines):
        tokens = line.split(" ")
        counts.update(tokens)
        if any(map(str.islower, tokens)) or not all(
            word[0].isupper() for word in filter(is_word, tokens)
        ):
            starts = (tokens[at] for at in sentence_starts(tokens, unknown))
            doubtful += filter(str.istitle, starts)
        else:
            doubtful += filter(is_word, tokens)
        if f"{_PERIOD} " in line:
            pairs = pairwise(tokens[:-1])
            counts.update(f"{word}." for word, after in pairs if after == _PERIOD and is_word(word))
    counts.subtract(doubtful)
    return counts


def _in_capitals(word: str) -> bool:
    """Many leave ß as it is among capitals."""
    return word.replace("ß", "").isupper()


def _is_upper(tokens: Sequence[str]) -> bool:
    words = [token for token in tokens if is_word(token)]
    return all(map(_in_capitals, words)) and sum(map(len, words)) > 1


class Casing(Step):
    def rewrite(self, line: str) -> str:
        return " ".join(self._recased(line.split(" "))) if line and self.usage.counts else line

    def apply(self, passage: Passage) -> None:
        if self.usage.counts:
            for segment in passage.segments:
                segment.tokens = self._recased(segment.tokens)

    def _recased(self, tokens: list[str]) -> list[str]:
        counts, usual = self.usage.counts, self.usage.usual
        if self._is_shouted(tokens) or self._is_title(tokens):
            return [self._lowered(token) if is_word(token) else token for token in tokens]
        recased = tokens.copy()
        for at, token in () if all(map(counts.get, tokens)) else enumerate(tokens):
            if not counts.get(token) and is_word(token) and not self._means_its_case(tokens, at):
                recased[at] = usual(token) or token
        for at in sentence_starts(tokens, self.usage):
            if tokens[at][0].isupper() and not any(map(str.isupper, tokens[at][1:])):
                recased[at] = usual(tokens[at]) or tokens[at]
        return recased

    def _is_shouted(self, tokens: list[str]) -> bool:
        """Keywords such as DROP TABLE are known in capitals, and stay so."""
        for token in tokens:
            if token.islower():
                return False
        return _is_upper(tokens) and any(map(self._is_unusual, filter(is_word, tokens)))

    def _is_title(self, tokens: list[str]) -> bool:
        for token in tokens:
            if len(token) > _LONGEST_MINOR_WORD and token.islower():
                return False
        words = list(filter(is_word, tokens))[1:]
        common = [word for word in words if (self.usage.usual(word) or "").islower()]
        raised = sum(word[0].isupper() and self._is_unusual(word, _SELDOM) for word in common)
        return raised > 0 and 2 * sum(word[0].isupper() for word in words) >= len(words)

    def _is_unusual(self, word: str, share: float = 0.0) -> bool:
        counts = self.usage.counts
        return counts.get(word, 0) <= share * counts.get(self.usage.usual(word) or word, 0)

    def _lowered(self, word: str) -> str:
        """An unknown word in capitals becomes a noun where nouns have one, and can be split."""
        is_noun = self.usage.capitalizes_nouns and len(word) > _LONGEST_ACRONYM
        return self.usage.usual(word) or (word.capitalize() if is_noun else word)

    def _means_its_case(self, tokens: list[str], at: int) -> bool:
        """Whether a form that the corpus lacks is a name or an acronym, such as Slack or WHO."""
        word = tokens[at]
        usual = self.usage.usual(word) or word
        if _in_capitals(word) and len(word) > 1:
            beside = tokens[max(at - 1, 0) : at] + tokens[at + 1 : at + 2]
            is_in_run = any(is_word(each) and each.isupper() and each[1:] for each in beside)
            return len(word) <= _LONGEST_ACRONYM and not is_in_run
        is_raised = word[0].isupper() and not usual[0].isupper()
        return is_raised and not (at and tokens[at - 1] in _COLONS)

    def needs_links(self, passage: Passage) -> bool:
        return any(map(_shouted, passage.segments))

    def undo(self, passage: Passage, output: Output) -> None:
        for segment, sentence in translated(passage, output):
            self._capitalize(segment, sentence, output.target)
            given = [segment.text[start:stop] for start, stop in segment.spans]
            words = [
                text for text, token in zip(given, segment.tokens, strict=True) if is_word(token)
            ]
            tokens, shouted = sentence.tokens, _shouted(segment)
            places: Iterable[int] = (to for source, to in sentence.links if source in shouted)
            if _is_upper(words) and (shouted or len(words) > 1):
                places = range(len(tokens))
            for at in places:
                tokens[at] = output.target.upper(tokens[at])

    def _capitalize(self, segment: Segment, sentence: Sentence, target: Usage) -> None:
        """A translation starts with a capital unless its source starts in lowercase."""
        first = next(sentence_starts(sentence.tokens, target), None)
        if first is None or any(token in CLASSES for token in sentence.tokens[:first]):
            return
        for token, (start, _) in zip(segment.tokens, segment.spans, strict=True):
            if token in CLASSES:
                # A message such as "%s is missing" does not show its style, but by its period.
                is_low = segment.tokens[-1] not in _ENDS
                break
            if is_word(token):
                letter = segment.text[start]
                is_low = letter != letter.title()
                break
        else:
            return
        if not is_low:
            sentence.tokens[first] = capitalized(sentence.tokens[first], target)


def capitalized(token: str, usage: Usage) -> str:
    """A word with a capital of its own further on, such as iPhone, stays as it is."""
    return token if token[1:2].isupper() else usage.capitalized(token)


def _shouted(segment: Segment) -> set[int]:
    """The words that were given in capitals, and that the models see otherwise."""
    found = set()
    for at, (start, stop) in enumerate(segment.spans):
        word = segment.text[start:stop]
        if word[:1].isupper() and _in_capitals(word[1:]) and not segment.tokens[at].isupper():
            found.add(at)
    return found
