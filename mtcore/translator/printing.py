"""Translations as lines of text."""

import json
import re

from mtcore.search.options.unknown import UNKNOWN_PENALTY
from mtcore.translator.translation import Translation

SEPARATOR = "|||"
ESCAPED_SEPARATOR = "&#124;" * 3


def translation_line(translation: Translation, score: bool = False) -> str:
    """The text, then the score if asked for and any links, with tabs between."""
    fields = [_one_line(translation)]
    if score:
        fields.append(_number(translation.score))
    if translation.links is not None:
        fields.append(_pharaoh(translation.links))
    return "\t".join(fields)


def details_line(translation: Translation, score: bool = False) -> str:
    """One object in JSON, with the score if asked for and any links."""
    fields = translation.answer._asdict() | ({"score": translation.score} if score else {})
    if translation.links is not None:
        fields["links"] = translation.links
    # Readers that split at every line boundary of Unicode must still find one object a line.
    line = json.dumps(fields, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)


def nbest_line(sentence: int, translation: Translation) -> str:
    """Moses's format, in which the unknown-word penalty counts in the total but is not listed."""
    features = [
        " ".join([f"{name}=", *map(_number, values)])
        for name, values in translation.features.items()
        if name != UNKNOWN_PENALTY
    ]
    text = _one_line(translation).replace(SEPARATOR, ESCAPED_SEPARATOR)
    fields = [str(sentence), text, " ".join(features), _number(translation.score)]
    if translation.links is not None:
        fields.append(_pharaoh(translation.links))
    return f" {SEPARATOR} ".join(fields)


def _one_line(translation: Translation) -> str:
    """A stored translation may have a line break where its source has none."""
    return translation.text.replace("\n", " ")


def _number(value: float) -> str:
    return f"{round(value, 5) + 0.0:.12g}"


def _pharaoh(links: list[tuple[int, int]]) -> str:
    return " ".join(f"{source}-{target}" for source, target in links)
