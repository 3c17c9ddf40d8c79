"""Whether a translation keeps its source's placeholders, tags and structure."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from mtcore.syntaxes import directives
from mtcore.syntaxes.directives import DIRECTIVE, arguments_of, omits_only_count
from mtcore.syntaxes.syntax import Choice, Mark, Part, Syntax, everything
from mtcore.syntaxes.table import read, syntaxes_of
from mtcore.text import markup
from mtcore.text.message import Message

_MAY_HAVE_PLACEHOLDERS = re.compile(r"[%{$\[]")
_TAG_NAME = re.compile(r"</?[\w:.-]+")
# The categories that may stand for one count alone, which a translation can then put in words.
_SINGLE_COUNTS = ("zero", "one", "two")


def keeps(source: Message | str, translation: str) -> bool:
    return not faults(source, translation)


def faults(source: Message | str, translation: str) -> list[str]:
    """What is wrong, in words for the translator, such as "%s is missing". Empty if nothing is."""
    message = Message(source) if isinstance(source, str) else source
    text, syntaxes = message.text, syntaxes_of(message.text, message.syntaxes)
    found: list[str] = []
    sides = [read(side, syntaxes) for side in (text, translation)] if syntaxes else [[], []]
    is_form = message.plural in _SINGLE_COUNTS
    has_choices = any(isinstance(part, Choice) for part in sides[0])
    if has_choices:
        # Each branch takes the same arguments, and the two sides differ in their number.
        texts = ["\n".join(sorted(set(_pieces(side)))) for side in sides]
        found += _argument_faults(texts[0], texts[1], _with_arguments(syntaxes), is_form)
    elif syntaxes:
        texts = list(map(_without_pairs, sides))
        found += _argument_faults(texts[0], texts[1], _with_arguments(syntaxes), is_form)
    elif _MAY_HAVE_PLACEHOLDERS.search(text + translation):
        found += _argument_faults(text, translation, directives.PLAIN, is_form)
    if syntaxes:
        found += _differences(*(Counter(set(_names(side))) for side in sides))
    for fault in (syntax.fault for syntax in syntaxes if syntax.fault):
        found += {fault(translation)} - {fault(text), ""}
    if "<" in text or "](" in text:
        tags = [_tags(side) for side in (text, translation)]
        found += _differences(*(Counter(set(own) if has_choices else own) for own in tags))
    return list(dict.fromkeys(found))


def may_stand_for(singular: str, plural: str, names: Sequence[str], is_rare: bool) -> bool:
    """Whether the singular can be the source of a form, which gettext checks against the plural.

    A form that few counts take, as `is_rare` says, may omit the count.
    """
    syntaxes = [syntax for syntax in syntaxes_of("", names) if syntax.arguments]
    return not _argument_faults(plural, singular, syntaxes, is_rare)


def _with_arguments(syntaxes: Sequence[Syntax]) -> Sequence[Syntax]:
    return [syntax for syntax in syntaxes if syntax.arguments] or directives.PLAIN


def _without_pairs(parts: Sequence[Part]) -> str:
    """The braces of \\emph{word} make no placeholder of the word."""
    return "".join(
        part if isinstance(part, str) else " " if _is_paired(part) else part.written
        for part in parts
        if not isinstance(part, Choice)
    )


def _is_paired(mark: Mark) -> bool:
    return mark.role in ("open", "close") and "{" in mark.name


def _pieces(parts: Sequence[Part]) -> Iterator[str]:
    """The directives of all branches."""
    for part in everything(parts):
        for piece in read(part, directives.PLAIN) if isinstance(part, str) else [part]:
            if isinstance(piece, Mark) and piece.name == DIRECTIVE:
                yield piece.written


def _argument_faults(
    source: str, translation: str, syntaxes: Sequence[Syntax], is_form: bool
) -> list[str]:
    found: list[str] = []
    sides = arguments_of(source, syntaxes), arguments_of(translation, syntaxes)
    for syntax, needed, own in zip(syntaxes, *sides, strict=True):
        if own == needed or (is_form and omits_only_count(syntax, own, needed)):
            continue
        # Where nothing says that a text is a format string, one without placeholders is none.
        if needed or syntax not in directives.PLAIN:
            written = (
                Counter(
                    re.sub(r"^%\d+\$", "%", part.written)
                    for part in syntax.read(text)
                    if isinstance(part, Mark)
                )
                for text in (source, translation)
            )
            found += _differences(*written) or ["the placeholders are in another order"]
    return found


def _names(parts: Sequence[Part]) -> Iterator[str]:
    for part in everything(parts):
        if isinstance(part, Choice):
            labels = [label.strip() for label, _ in part.branches]
            yield f"the choice by {part.name}"
            for label in labels:
                if label == "other" or (part.kind == "select" and not label[:1].isdigit()):
                    yield f"the branch '{label}' of {part.name}"
            if part.kind != "select":
                yield f"{{{part.name}}}"  # A plural's branches are free to show its count.
        elif isinstance(part, Mark) and part.name != DIRECTIVE and _is_needed(part):
            yield part.name or part.written


def _is_needed(mark: Mark) -> bool:
    """A translation may say "and" for &&, drop quotes, and have any number of plural forms."""
    is_wording = mark.role == "break" and mark.written[0] in "&|"
    return not is_wording and mark.role != "count" and not mark.written.startswith("'{")


def _tags(text: str) -> list[str]:
    """XML's elements, and Markdown's links. An attribute such as a title may be translated."""
    pending, found = list(markup.parse(text).elements), []
    while pending:
        element = pending.pop()
        pending += element.children
        if name := _TAG_NAME.match(element.opening):
            found += [f"{name[0]}>", *[element.closing] * bool(element.closing)]
        elif element.opening.endswith("["):
            found.append("a link")
    return found


def _differences(needed: Counter[str], own: Counter[str]) -> list[str]:
    return [
        *(f"{name} is missing" for name in needed - own),
        *(f"{name} is not in the source" for name in own - needed),
    ]
