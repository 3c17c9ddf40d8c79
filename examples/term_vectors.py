"""Find each host's most frequent words. An input line is a URL, a tab and the page's text.

mtflows mapreduce --job examples/term_vectors.py:job --input-format key-value \
    --input pages.tsv --out runs/terms
"""

from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlsplit

from mtflows import Job

TERMS = 10


def terms(url: str, text: str) -> Iterator[tuple[str, Counter[str]]]:
    yield urlsplit(url).netloc, Counter(text.lower().split())


def add(host: str, vectors: Iterator[Counter[str]]) -> Iterator[tuple[str, Counter[str]]]:
    total: Counter[str] = Counter()
    for vector in vectors:
        total.update(vector)
    yield host, total


def top_terms(host: str, vectors: Iterator[Counter[str]]) -> Iterator[tuple[str, dict[str, int]]]:
    # Only the reducer may drop terms: one that is rare in each block can be frequent in all.
    [(_, total)] = add(host, vectors)
    yield host, dict(sorted(total.items(), key=lambda term: (-term[1], term[0]))[:TERMS])


job = Job(map=terms, combine=add, reduce=top_terms)
