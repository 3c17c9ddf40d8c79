"""Count the requests for each URL in a web server's log, and list the most frequent first.

mtflows mapreduce --job examples/url_frequency.py:job --input access.log --out runs/urls
"""

import re
from collections.abc import Iterator

from mtflows import Job, increment

REQUEST = re.compile(r'"[A-Z]+ (\S+) HTTP/[\d.]+"')


def requested(offset: int, line: str) -> Iterator[tuple[str, int]]:
    if match := REQUEST.search(line):
        yield match[1], 1
    else:
        increment("log", "lines with no request")


def total(url: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield url, sum(counts)


def by_count(url: str, count: int) -> Iterator[tuple[tuple[int, str], int]]:
    yield (-count, url), count


def ranked(key: tuple[int, str], counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield key[1], next(counts)


# The second step only sorts, and one reducer makes that one list.
job = Job(map=requested, combine=total, reduce=total).then(
    Job(map=by_count, reduce=ranked, reducers=1)
)
