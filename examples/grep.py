"""Find the lines that match any regular expression in the side file patterns.txt.

mtflows mapreduce --job examples/grep.py:job --file patterns.txt --input logs --out runs/found
"""

import functools
import re
from collections.abc import Iterator

from mtflows import Job, input_file, side_file


@functools.cache
def patterns() -> list[re.Pattern[str]]:
    lines = side_file("patterns.txt").read_text(encoding="utf-8-sig").splitlines()
    return [re.compile(line) for line in lines if line]


def matches(offset: int, line: str) -> Iterator[tuple[str, str]]:
    if any(pattern.search(line) for pattern in patterns()):
        yield f"{input_file()}:{offset}", line


job = Job(map=matches, reducers=0)
