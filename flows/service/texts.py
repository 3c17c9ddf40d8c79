"""The texts of a request as the lines that `translate` would read, and their translations."""

import itertools
import re
from collections.abc import Callable

from mtcore.translator.translation import Translation
from mtcore.translator.translator import Translator

NBest = Callable[[Translator, list[str], int], list[list[Translation]]]

_LINE_END = re.compile(r"(\r?\n)")
_MAY_SPAN_LINES = re.compile(r"</\w|%[-+#\d.$]*[a-z]")  # tags, and placeholders that go by order


def translate_texts(
    translator: Translator, texts: list[str], count: int, nbest: NBest
) -> list[list[str]]:
    """Up to `count` different translations of each text, best first."""
    cut = [_pieces(translator, text) for text in texts]
    found = iter(nbest(translator, [line for pieces in cut for line in pieces[::2]], count))
    results = []
    for pieces in cut:
        lists = list(itertools.islice(found, len(pieces[::2])))
        versions = []
        for rank in range(max(map(len, lists))):
            pieces[::2] = [own[rank if rank < len(own) else 0].text for own in lists]
            versions.append("".join(pieces))
        results.append(list(dict.fromkeys(versions)))
    return results


def _pieces(translator: Translator, text: str) -> list[str]:
    """Lines and their ends in turn. A message that would suffer by the cut stays whole."""
    if "\n" not in text:
        return [text]
    is_marked_up = translator.source.has_marks and _MAY_SPAN_LINES.search(text)
    return [text] if is_marked_up or translator.remembers(text) else _LINE_END.split(text)
