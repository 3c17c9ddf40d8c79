"""From a message to the plain texts that are translated, and from their translations back."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from mtcore.syntaxes import directives
from mtcore.syntaxes.categories import branches_in, source_of
from mtcore.syntaxes.checking import keeps
from mtcore.syntaxes.stand_ins import StandIns
from mtcore.syntaxes.syntax import Choice, Flat, Mark, Part, Syntax, reader, spelled
from mtcore.syntaxes.table import read, syntaxes_of
from mtcore.text.message import Message
from mtcore.text.plurals import CATEGORIES

# Each level of plurals can make a message six times as long, so deeper ones keep their branches.
_DEEPEST_PLURAL = 2
_NOT_PLAIN = re.compile(r"[#|<>%$*\[\]{}\n]|[.!?]\s+\S")
_TAGS = Syntax(reader(r"</?\w[^<>]{0,2000}>"))

Translate = Callable[[Flat, str], Flat]  # a stretch and its plural category


class _Torn(Exception):
    """A translation has lost a mark."""


def parse(message: Message, language: str | None = None) -> "Parsed":
    """`language` is the target's, whose plural categories a choice by a count then gets."""
    return Parsed(message, syntaxes_of(message.text, message.syntaxes), language)


class Parsed:
    """`messages` are the plain texts to translate. One with no syntax is its own only text."""

    def __init__(
        self,
        message: Message,
        syntaxes: Sequence[Syntax],
        language: str | None,
        is_in_pieces: bool = False,
    ) -> None:
        self._message, self._syntaxes, self._language = message, syntaxes, language
        self._is_in_pieces = is_in_pieces
        self.is_plain = not (syntaxes or is_in_pieces)
        self.messages = [message] * self.is_plain
        if self.is_plain:
            return
        more = (_TAGS, *directives.PLAIN) if is_in_pieces else ()
        self._parts = read(message.text, [*syntaxes, *more])
        self._stand_ins: list[StandIns] = []
        self._is_reshaped = False  # a plural has other branches than in the source
        self._spell(self._parts, message.plural, self._note)
        # White space at the ends is the text steps' to keep, and a memory's match has it too.
        if [own.text for own in self.messages] == [message.text.strip()] and not is_in_pieces:
            self.messages = [message]

    def join(self, translations: Sequence[str]) -> str | None:
        """The translated message, valid and escaped. None if the translations do not allow that."""
        if self.is_plain:
            return translations[0]
        texts = [message.text for message in self.messages]
        if list(translations) == texts and not self._is_reshaped:
            return self._message.text
        remaining = zip(self._stand_ins, translations, strict=True)
        reserved = "".join(syntax.reserved for syntax in self._syntaxes)
        signs = "".join(syntax.doubled for syntax in self._syntaxes) * self._is_in_pieces
        doubled = {ord(sign): 2 * sign for sign in signs}

        def restore(parts: Flat, plural: str) -> Flat:
            stand_ins, translation = next(remaining)
            text = translation.strip().translate(doubled)
            if not (restored := stand_ins.restore(text, parts, reserved, bool(plural))):
                raise _Torn
            return restored

        try:
            text = self._spell(self._parts, self._message.plural, restore)
        except _Torn:
            return None
        return text if keeps(self._message, text) else None

    def in_pieces(self) -> "Parsed":
        """The last resort: the words between the marks are translated one stretch at a time."""
        return Parsed(self._message, self._syntaxes, self._language, is_in_pieces=True)

    def _note(self, parts: Flat, plural: str) -> Flat:
        self._stand_ins.append(stand_ins := StandIns(parts))
        own = self._message._replace(text=stand_ins.text, plural=plural, translation="")
        self.messages.append(own._replace(syntaxes=()))
        return parts

    def _spell(
        self, parts: Sequence[Part], plural: str, translate: Translate, depth: int = 0
    ) -> str:
        """Both the listing of the texts and their joining take this walk, so their order agrees."""
        whole = _sentence_choice(parts)
        flat: Flat = []
        for part in [whole] if whole else parts:
            if not isinstance(part, Choice):
                flat.append(part)
                continue
            branches = branches_in(part, self._language if depth < _DEEPEST_PLURAL else None)
            self._is_reshaped |= branches is not part.branches
            inner = depth + (part.kind != "select")
            texts = [
                (label, self._spell(own, _category(part, label, plural), translate, inner))
                for label, own in branches
            ]
            if whole:
                return _factored(part, texts) if len(parts) > 1 else part.write(texts)
            flat.append(_as_mark(part, part.write(texts)))
        done: Flat = []
        for stretch, is_text in _stretches(flat, self._is_in_pieces):
            done += translate(stretch, plural) if is_text else stretch
        for syntax in reversed(self._syntaxes):
            done = syntax.write(done, self._message.text) if syntax.write else done
        return spelled(done)


def branch_pairs(source: Message, target: str) -> list[tuple[Message, str]]:
    """The plain texts of an approved translation, as `parse` would give and `join` take them.

    What has no partner on the other side is left out.
    """
    syntaxes = syntaxes_of(source.text, source.syntaxes)
    if not any(not syntax.arguments or syntax.clue for syntax in syntaxes):
        return [(source, target)]
    pairs = list(_pairs(read(source.text, syntaxes), read(target, syntaxes), source.plural))
    if [(text, translation) for text, _, translation in pairs] == [
        (source.text.strip(), target.strip())
    ]:
        return [(source, target)]
    return [
        (source._replace(text=text, plural=plural, syntaxes=(), translation=other), other)
        for text, plural, other in pairs
    ]


def _pairs(
    source: Sequence[Part], target: Sequence[Part], plural: str
) -> Iterator[tuple[str, str, str]]:
    wholes = _sentence_choice(source), _sentence_choice(target)
    if wholes[0] and wholes[1]:
        source, target = [wholes[0]], [wholes[1]]
    choices = [[part for part in side if isinstance(part, Choice)] for side in (source, target)]
    names = [sorted(choice.name for choice in side) for side in choices]
    if names[0] != names[1]:
        return
    for own, other in zip(*(sorted(side, key=lambda c: c.name) for side in choices), strict=True):
        for label, branch in other.branches:
            if match := source_of(label, branch, own):
                yield from _pairs(match, branch, _category(other, label, plural))
    flat = (
        [_as_mark(p, "") if isinstance(p, Choice) else p for p in side] for side in (source, target)
    )
    stretches = [[own for own, is_text in _stretches(side, False) if is_text] for side in flat]
    if len(stretches[0]) == len(stretches[1]):
        for one, other_one in zip(*stretches, strict=True):
            numbers: dict[tuple[str, int], int] = {}
            yield StandIns(one, numbers).text, plural, StandIns(other_one, numbers).text


def _as_mark(choice: Choice, written: str) -> Mark:
    return Mark("choice", written, f"choice by {choice.name}")


def _category(choice: Choice, label: str, outer: str) -> str:
    if choice.kind != "plural":
        return outer
    return label if label in CATEGORIES else {"=1": "one"}.get(label, "")


def _sentence_choice(parts: Sequence[Part]) -> Choice | None:
    """A lone choice amid plain words, with those in each branch: whole sentences translate best."""
    others = [(at, part) for at, part in enumerate(parts) if not isinstance(part, str)]
    if len(others) != 1 or not isinstance(choice := others[0][1], Choice):
        return None
    before, after = parts[: others[0][0]], parts[others[0][0] + 1 :]
    if _NOT_PLAIN.search("".join(map(str, [*before, "x", *after]))):
        return None
    return choice._replace(
        branches=[(label, _merged([*before, *own, *after])) for label, own in choice.branches]
    )


def _merged(parts: Sequence[Part]) -> list[Part]:
    merged: list[Part] = []
    for part in parts:
        if merged and isinstance(part, str) and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return merged


def _factored(choice: Choice, branches: list[tuple[str, str]]) -> str:
    """The plain words with which all branches start or end go back outside the choice."""
    words = r"(?:[^\W\d_]|[ ,.!?])*"
    texts = [text for _, text in branches]
    start = re.match(f"{words} ", _common_start([text[:-1] for text in texts]))
    head = start[0] if start else ""
    ends = _common_start([text[len(head) + 1 :][::-1] for text in texts])
    end = re.match(f"{words} |[.!?]", ends)
    tail = end[0][::-1] if end else ""
    inner = [(label, text[len(head) : len(text) - len(tail)]) for label, text in branches]
    return head + choice.write(inner) + tail


def _common_start(texts: list[str]) -> str:
    return "".join(
        own[0] for own in takewhile(lambda own: len(set(own)) == 1, zip(*texts, strict=False))
    )


def _stretches(parts: Flat, at_every_mark: bool) -> Iterator[tuple[Flat, bool]]:
    """All the parts in runs, each with whether it has words. Those have no space at their ends.

    A pair that holds a break is no part of a run with words.
    """
    cuts, opened = set[int](), list[int]()
    for at, part in enumerate(parts):
        if isinstance(part, str):
            continue
        if part.role == "open":
            opened.append(at)
        if at_every_mark or part.role == "break":
            cuts.update([at, *opened])
        if part.role == "close" and opened.pop() in cuts:
            cuts.add(at)
    start = 0
    for stop in [*sorted(cuts), len(parts)]:
        run = parts[start:stop]
        text = "".join(part for part in run if isinstance(part, str))
        # Between placeholders, punctuation alone is translated too.
        if any(map(str.isalpha, text)) or (text.strip() and not cuts and not at_every_mark):
            lead = trail = ""
            if isinstance(first := run[0], str):
                run[0], lead = first.lstrip(), first[: len(first) - len(first.lstrip())]
            if isinstance(last := run[-1], str):
                run[-1], trail = last.rstrip(), last[len(last.rstrip()) :]
            yield [lead] if lead else [], False
            yield [part for part in run if part], True
            run = [trail] if trail else []
        yield run + parts[stop : stop + 1], False
        start = stop + 1
