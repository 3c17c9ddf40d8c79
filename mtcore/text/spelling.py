"""Tokens for other programs, as `tokenize` writes them and `detokenize` reads them.

Each tag and each thing to copy is one token, spelled out. So nothing is lost, and a decoder that
does not know such a token passes it through.
"""

import re

from mtcore.text.cutting import cut
from mtcore.text.markup import MAY_HAVE_MARKUP, parse
from mtcore.text.passage import Edit, edited
from mtcore.text.patterns import MASK
from mtcore.text.steps import first_release
from mtcore.text.steps.casing import capitalized, sentence_starts
from mtcore.text.steps.chain import FIRST_RELEASE, LEARNED, Steps
from mtcore.text.tokens import CLASSES, ESCAPE, escape, is_unspaced, join

_TOKEN = re.compile(r"[^ \t\r]+")


def tokenize(line: str, steps: Steps) -> str:
    if not steps.has_marks:
        return " ".join(_TOKEN.findall(steps.tokens([line])[0]))
    tokens, spans, _ = cut(_with_tags_masked(line))
    cased = _TOKEN.findall(Steps(LEARNED, steps.usage).tokens([" ".join(tokens)])[0])
    return " ".join(
        _spelled_out(line[start:stop]) if token in CLASSES else token
        for token, (start, stop) in zip(cased, spans, strict=True)
    )


def detokenize(line: str, steps: Steps) -> str:
    """Steps that have learned their casing give each sentence a capital."""
    tokens = _TOKEN.findall(line)
    if steps.record == FIRST_RELEASE:
        capitals = first_release.capitalize(" ".join(tokens))
        return first_release.detokenize(capitals, steps.usage.language or "en")
    if not steps.has_marks:
        return " ".join(tokens)
    if steps.usage.counts:
        # A class that another decoder let through stands for nothing.
        tokens = [token for token in tokens if token not in CLASSES]
        for at in list(sentence_starts(_classified(tokens), steps.usage)):
            tokens[at] = capitalized(tokens[at], steps.usage)
    return join(tokens).replace("\n", " ")


def _with_tags_masked(line: str) -> str:
    tags = parse(line).tags if MAY_HAVE_MARKUP.search(line) else []
    return edited(line, [], [Edit(start, stop, MASK * (stop - start)) for start, stop in tags])[0]


def _spelled_out(copy: str) -> str:
    """A copy is spaced as its class is, even if it starts with a digit of an unspaced script."""
    if is_unspaced(copy) and ord(copy[0]) <= 0xFFFF:
        return f"{ESCAPE}{ord(copy[0]):04X}{escape(copy[1:])}"
    return escape(copy)


def _classified(tokens: list[str]) -> list[str]:
    classes = (next(iter(cut(token).tokens), token) for token in tokens)
    return [kind if kind in CLASSES else token for kind, token in zip(classes, tokens, strict=True)]
