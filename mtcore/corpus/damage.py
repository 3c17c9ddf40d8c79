"""Damaged rows on their way to `clean`, which drops them where any other reader refuses the file.

Each is marked in its own text, by one of the characters that Unicode reserves for a program's own
use. So the marks need no place on the driver, and the row can still be shown.
"""

import codecs
import uuid
from typing import TYPE_CHECKING

from mtcore.corpus.text import Text
from mtcore.inputs.splits import Split, write_split
from storage.errors import InputError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

BAD_BYTE, STRAY_TAB, BAD_RECORD = "\ufdd0", "\ufdd1", "\ufdd2"
ERRORS = "mtflows.mark"  # For `bytes.decode`
_MOST_BAD_SHARE = 0.1

codecs.register_error(ERRORS, lambda error: (BAD_BYTE, error.end))


def shown(text: str) -> str:
    return text.replace(BAD_BYTE, "\ufffd").replace(STRAY_TAB, "").replace(BAD_RECORD, "")


def marked(engine: "Engine", text: Text, encoding: str) -> Text:
    """The text as UTF-8, with a mark for each byte that is not.

    A file is in another encoding if many of its lines are bad, and most of those beyond ASCII.
    """
    tasks = engine.bag(text.splits).map(_mark, engine.scratch())
    results, splits = iter(engine.gather(tasks, "Checking the encoding")), list[Split]()
    for file in text.files():
        own, counts, good, firsts = zip(*(next(results) for _ in file.splits), strict=True)
        if sum(counts) > max(sum(good), _MOST_BAD_SHARE * file.lines, 1):
            raise InputError(
                f"{file.name}, line {next(filter(None, firsts)):,} has bytes that are not "
                f"{encoding}, as do {sum(counts) - 1:,} other lines. Name the text's encoding with "
                "--encoding, such as cp1252 or utf-16."
            )
        splits += own
    return Text(splits)


def _mark(split: Split, scratch: str) -> tuple[Split, int, int, int]:
    """Also the counts of bad lines and of good ones beyond ASCII, and the first bad line."""
    text = split.read().decode(errors=ERRORS)
    lines = text.split("\n")[: split.lines]
    # UTF-16 is mostly valid UTF-8, but for its many zeros.
    bad = [at for at, line in enumerate(lines, 1) if BAD_BYTE in line or "\0" in line]
    good = sum(not (line.isascii() or BAD_BYTE in line or "\0" in line) for line in lines)
    if bad:
        copy = write_split(files.join(scratch, uuid.uuid4().hex), text.encode(), split.name)
        split = copy._replace(lines=split.lines, line=split.line, offset=split.offset)
    return split, len(bad), good, split.line + bad[0] if bad else 0
