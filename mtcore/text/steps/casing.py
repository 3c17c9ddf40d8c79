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
    """What `Usage.counts` holds, for lines of tokens. A line of all capitals tells no case."""
    counts: Counter[str] = Counter()
    doubtful: list[str] = []
    unknown = Usage()
    for line in filter(None, lines):
        tokens = line.split(" ")
        counts.update(tokens)
        if any(word[0] == word[0].lower() for word in tokens if word[0].isalpha()):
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


def _is_raised(word: str) -> bool:
    """It starts with a capital, and is no acronym."""
    return word[0].isupper() and not word[1:2].isupper()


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
        if self._is_shouted(tokens):
            return [self._lowered(token) if is_word(token) else token for token in tokens]
        if self._is_title(tokens):
            return [usual(token) or token if _is_raised(token) else token for token in tokens]
        recased = tokens.copy()
        if not all(map(counts.get, tokens)):
            for at, token in enumerate(tokens):
                is_unknown = is_word(token) and not counts.get(token)
                if is_unknown and not self._means_its_case(tokens, at):
                    recased[at] = usual(token) or token
        for at in sentence_starts(tokens, self.usage):
            if _is_raised(tokens[at]):
                recased[at] = usual(tokens[at]) or tokens[at]
        return recased

    def _is_shouted(self, tokens: list[str]) -> bool:
        """Keywords such as DROP TABLE are known in capitals, and stay so."""
        for token in tokens:
            if token.islower():
                return False
        return _is_upper(tokens) and any(map(self._is_unusual, filter(is_word, tokens)))

    def _is_title(self, tokens: list[str]) -> bool:
        """A title leaves only minor words in lowercase. One capital in a sentence is a name."""
        minor = self.usage.commonest
        for token in tokens:
            if token.islower() and (len(token) > _LONGEST_MINOR_WORD or token not in minor):
                return False
        words = list(filter(is_word, tokens))[1:]
        capitals = [word for word in words if _is_raised(word)]
        common = [word for word in capitals if (self.usage.usual(word) or "").islower()]
        raised = sum(self._is_unusual(word, _SELDOM) for word in common)
        return raised > (tokens[-1:] == [_PERIOD]) and 3 * len(capitals) >= len(words)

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
        is_name = word[0].isupper() and not usual[0].isupper()
        return is_name and not (at and tokens[at - 1] in _COLONS)

    def needs_links(self, passage: Passage) -> bool:
        return any(map(_shouted, passage.segments))

    def undo(self, passage: Passage, output: Output) -> None:
        for segment, sentence in translated(passage, output):
            self._capitalize(segment, sentence, output.target)
            words = _given_words(segment)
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


def _given_words(segment: Segment) -> list[str]:
    pairs = zip(segment.tokens, segment.spans, strict=True)
    return [segment.text[start:stop] for token, (start, stop) in pairs if is_word(token)]


def _shouted(segment: Segment) -> set[int]:
    """The words that were given in capitals, and that the models see otherwise."""
    found = set()
    for at, (start, stop) in enumerate(segment.spans):
        word = segment.text[start:stop]
        if word[:1].isupper() and _in_capitals(word[1:]) and not segment.tokens[at].isupper():
            found.add(at)
    return found
