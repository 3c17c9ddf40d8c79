"""Cuts sentences into tokens, and puts each thing to copy back in its class's place, once."""

import bisect
import re
import unicodedata

from mtcore.text import numbering
from mtcore.text.cutting import cut, token_line
from mtcore.text.passage import Output, Passage, Sentence, Step, translated
from mtcore.text.patterns import MASK
from mtcore.text.segment import Segment
from mtcore.text.tokens import CLASSES, COUNT, COUNTS, TEXT, gaps, is_unspaced, is_word, unescape

_CLASSES = frozenset(CLASSES)
_PLACEHOLDERS = frozenset([TEXT, COUNT, *COUNTS.values()])
_ASCII_SPACES = re.compile(r"[ \t\r]+")

Place = tuple[int, int]  # a segment's number, and a token's in it


class Words(Step):
    def rewrite(self, line: str) -> str:
        return token_line(line)

    def apply(self, passage: Passage) -> None:
        for segment in passage.segments:
            tokens, spans, zones = cut(segment.text)
            segment.tokens, segment.spans, segment.zones = list(tokens), list(spans), list(zones)
            if not _CLASSES.isdisjoint(tokens):
                segment.copied = [at for at, token in enumerate(tokens) if token in _CLASSES]
        copies = _copies(passage)
        ordered = [place for place, copy in copies.items() if numbering.takes_next_value(copy)]
        ordered = sorted({*ordered, *_after_formatted_tags(passage)})
        if len(ordered) > 1 and not self._numbered(passage, copies, ordered):
            for number, at in ordered:
                passage.segments[number].ordered.append(at)

    def _numbered(
        self, passage: Passage, copies: dict[Place, str], places: list[Place]
    ) -> list[str] | None:
        if _after_formatted_tags(passage):
            return None
        placeholders = [copies[place] for place in places]
        return numbering.numbered(placeholders, self.usage.numbers_placeholders)

    def needs_links(self, passage: Passage) -> bool:
        return any(segment.copied for segment in passage.segments)

    def undo(self, passage: Passage, output: Output) -> None:
        copies = _copies(passage)
        sources: dict[Place, Place] = {}  # of each class token of the translation, in order
        for number, (segment, sentence) in enumerate(translated(passage, output)):
            own = _match_copies(segment, sentence)
            sentence.words = list(map(unescape, sentence.tokens))
            sentence.gaps = gaps(sentence.tokens)
            _mend_gaps(segment, sentence, own, output.target.has_spaces)
            for target, source in sorted(own.items()):
                sources[number, target] = number, source
        if not copies:
            return
        _guard_formats(passage, output)
        given = [place for place, copy in copies.items() if numbering.takes_next_value(copy)]
        in_order = set(given)
        found = [target for target, source in sources.items() if source in in_order]
        if given != [sources[target] for target in found]:
            if numbered := self._numbered(passage, copies, given):
                copies.update(zip(given, numbered, strict=True))
            else:
                sources.update(zip(found, given, strict=True))
        for (number, at), place in sources.items():
            output.sentences[number].words[at] = copies[place]


def _copies(passage: Passage) -> dict[Place, str]:
    """Each thing to copy, in order."""
    found = {}
    for number, segment in enumerate(passage.segments):
        for at in _free_copies(segment):
            start, stop = segment.spans[at]
            text = segment.text[start:stop]
            if MASK in text:
                first = passage.starts[number]
                origins = passage.origins[first + start : first + stop]
                text = "".join(passage.text[origin] for origin in origins)
            found[number, at] = unicodedata.normalize("NFC", text)
    return found


def _after_formatted_tags(passage: Passage) -> list[Place]:
    """The token after each tag such as <a href="%s">, which the tag will go with."""
    tags = passage.markup.tags if passage.markup else []
    stops = [stop for start, stop in tags if numbering.takes_next_value(passage.text[start:stop])]
    if not stops:
        return []
    places = [(n, at) for n, each in enumerate(passage.segments) for at in range(len(each.tokens))]
    ends = [stop for _, stop in passage.spans()]
    return [places[min(bisect.bisect(ends, stop), len(places) - 1)] for stop in stops if places]


def _free_copies(segment: Segment) -> list[int]:
    """Those that are no part of a term, whose translation is given whole."""
    terms = [range(term.start, term.stop) for term in segment.forced if term.text]
    return [at for at in segment.copied if not any(at in term for term in terms)]


def _match_copies(segment: Segment, sentence: Sentence) -> dict[int, int]:
    """Each class token's source, by its links or else in order.

    The search gives each copy once. If another source of translations did not, this mends that.
    """
    tokens = sentence.tokens
    if not segment.copied and _CLASSES.isdisjoint(tokens):
        return {}
    free, sources = dict.fromkeys(_free_copies(segment)), {}
    for source, target in sentence.links:
        if source in free and target not in sources and tokens[target] == segment.tokens[source]:
            sources[target] = source
            del free[source]
    rows = []  # the old place of each token
    for target, token in enumerate(tokens):
        if token in _CLASSES and target not in sources:
            match = next((at for at in free if segment.tokens[at] == token), None)
            if match is None:
                continue
            sources[target] = match
            del free[match]
        rows.append(target)
    links = [link for link in sentence.links if link[1] not in sources]
    links += [(source, target) for target, source in sources.items()]
    for source in free:
        _, after = max((link for link in links if link[0] < source), default=(0, -1))
        added = len(tokens)
        rows.insert(rows.index(after) + 1 if after in rows else 0, added)
        tokens.append(segment.tokens[source])
        sources[added] = source
        links.append((source, added))
    places = {old: new for new, old in enumerate(rows)}
    sentence.tokens = [tokens[old] for old in rows]
    sentence.links = sorted((source, places[old]) for source, old in links if old in places)
    return {places[old]: source for old, source in sources.items()}


def _mend_gaps(segment: Segment, sentence: Sentence, copies: dict[int, int], spaced: bool) -> None:
    """Spacing that the models cannot know: between two copies, and around a foreign script."""
    tokens, previous = sentence.tokens, None
    if not copies and not (spaced and any(map(is_unspaced, tokens))):
        return
    for at, token in enumerate(tokens):
        if not sentence.words[at]:
            continue
        if previous is not None:
            pair = tokens[previous], token
            if previous in copies and at in copies:
                (_, stop), (start, _) = segment.spans[copies[previous]], segment.spans[copies[at]]
                between = segment.text[stop:start]
                is_kept = stop <= start and not between.strip()
                sentence.gaps[at] = _ASCII_SPACES.sub(" ", between) if is_kept else " "
            elif previous in copies and sentence.gaps[at]:
                sentence.gaps[at] = _no_break_after(segment, copies[previous]) or " "
            is_mixed = is_unspaced(pair[0]) != is_unspaced(pair[1])
            if spaced and is_mixed and all(is_word(each) or each in _CLASSES for each in pair):
                sentence.gaps[at] = " "
        previous = at


def _no_break_after(segment: Segment, at: int) -> str:
    stop = segment.spans[at][1]
    following = segment.text[stop : stop + 1]
    return following if following in ("\u00a0", "\u202f") else ""


def _guard_formats(passage: Passage, output: Output) -> None:
    """A percent sign or a brace from the models would break a source's format string."""
    placeholders, others = set[str](), set[str]()
    for segment in passage.segments:
        for token, (start, _) in zip(segment.tokens, segment.spans, strict=True):
            kind = placeholders if token in _PLACEHOLDERS else others
            kind.add(segment.text[start : start + 1])
    starts = placeholders - others
    doubled = ("%" if "%" in starts else "") + ("{}" if "{" in starts else "")
    for sentence in output.sentences if doubled else ():
        for sign in doubled:
            sentence.words = [word.replace(sign, 2 * sign) for word in sentence.words]
