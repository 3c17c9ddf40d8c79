"""The flag "number": a number of the source is missing from the translation, or has changed."""

import re
import unicodedata
from collections import Counter

from mtcore.translator.checks.checked import Checked, Known

_DIGIT = re.compile(r"\d")
# Digits that are no number: those of placeholders, entities and tags.
_CODE = re.compile(r"%[-+#\d.$*L]+|\{[^{}\s]{0,60}\}|\$\d+\b(?![.,]\d)|&#\w+;|</?\w[^<>]{0,200}>")
_THOUSANDS = re.compile(r"(?<=\d)[.,'’٬\s](?=\d{3}(?!\d))")
_MAY_BE_A_WORD = frozenset("012")  # as in "no files", "a file" and "both files"


def changes_a_number(checked: Checked, known: Known) -> bool:
    """Separators and scripts may differ, and a translation may have 3 for three."""
    source, text = checked.message.text, checked.text
    if not _DIGIT.search(source):
        return False
    given, written = _numbers(source), _numbers(text)
    missing, added = given.keys() - written, written.keys() - given
    return bool(missing and added) or not missing <= _MAY_BE_A_WORD


def _numbers(text: str) -> Counter[str]:
    runs = re.findall(r"\d+", _THOUSANDS.sub("", _CODE.sub(" ", text)))
    digits = ("".join(str(unicodedata.digit(each)) for each in run) for run in runs)
    return Counter(each.lstrip("0") or "0" for each in digits)
