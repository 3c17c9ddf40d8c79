"""The texts of a request as the lines that `translate` would read, and their translations."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flows.service.stopping import interruptible
from mtcore.formats.document import File
from mtcore.formats.filling import fill
from mtcore.formats.languages import Languages
from mtcore.formats.translating import open_document
from mtcore.syntaxes.syntax import Choice, Mark, everything
from mtcore.syntaxes.table import read, syntaxes_of
from mtcore.text.message import Answer, Origin
from mtcore.translator.translator import Translator

_LINE_END = re.compile(r"(\r?\n)")
_MAY_SPAN_LINES = re.compile(r"</\w|%[-+#\d.$]*[a-z]")  # tags, and placeholders that go by order
# Unlike "utf-8", the default, this spelling overrules the charset that a page declares.
_DECODED = "utf_8"


class Translated(NamedTuple):
    """One that needed no translation has no origin and no confidence."""

    text: str
    alternatives: Sequence[str] = ()
    origin: Origin | None = None
    confidence: float | None = None
    flags: Sequence[str] = ()


def translate_texts(translator: Translator, texts: list[str], count: int) -> list[Translated]:
    """Each with up to `count` different translations, its best one included."""
    cut = [_pieces(translator, text) for text in texts]
    found = iter(translator.nbest([line for pieces in cut for line in pieces[::2]], count))
    results = []
    for pieces in cut:
        lists = list(itertools.islice(found, len(pieces[::2])))
        versions = []
        for rank in range(max(map(len, lists))):
            pieces[::2] = [own[rank if rank < len(own) else 0].text for own in lists]
            versions.append("".join(pieces))
        results.append(_summed(list(dict.fromkeys(versions)), [own[0].answer for own in lists]))
    return results


def translate_html(translator: Translator, languages: Languages, text: str) -> Translated:
    """Nothing is withheld, since the client gets the flags."""
    with interruptible():
        document = open_document(File("q.html", text.encode(), _DECODED), languages)
    filled = fill(document._replace(marks_review=True), translator.answer)
    failed = [Answer(row.message.text, flags=("untranslated",)) for row in filled.left]
    answers = [row.answer for row in filled.rows] + failed
    return _summed([document.write(filled.answers).decode()], answers)


def _summed(versions: list[str], parts: Sequence[Answer]) -> Translated:
    """The least trusted origin of the parts, their mean confidence by length, and all flags."""
    if not (parts := [part for part in parts if part.text.strip()]):
        return Translated(versions[0], versions[1:])
    origin = min((part.origin for part in parts), key=("model", "lesson", "memory").index)
    total = sum(len(part.text) * part.confidence for part in parts)
    confidence = round(total / sum(len(part.text) for part in parts), 1)
    flags = dict.fromkeys(flag for part in parts for flag in part.flags)
    return Translated(versions[0], versions[1:], origin, confidence, list(flags))


def _pieces(translator: Translator, text: str) -> list[str]:
    """Lines and their ends in turn. A message that would suffer by the cut stays whole."""
    if "\n" not in text:
        return [text]
    pieces = _LINE_END.split(text)
    if translator.source.has_marks and (_MAY_SPAN_LINES.search(text) or _is_torn(text, pieces)):
        return [text]
    return [text] if translator.remembers(text) else pieces


def _is_torn(text: str, pieces: list[str]) -> bool:
    """Whether a choice, a pair of marks or a mark of some syntax runs across a line's end."""
    if not (whole := _structures(text)):
        return False
    for line in pieces[::2]:
        whole.subtract(_structures(line))
    return bool(+whole)


def _structures(text: str) -> Counter[tuple[str, int]]:
    found = Counter[tuple[str, int]]()
    for part in everything(read(text, syntaxes_of(text))):
        if isinstance(part, Choice):
            found[part.name, len(part.branches)] += 1
        elif isinstance(part, Mark) and (part.role == "open" or "\n" in part.written.strip()):
            found[part.written, 0] += 1
    return found
