"""List the documents that hold each word. An input line is a name, a tab and the text.

mtflows mapreduce --job examples/inverted_index.py:job --input-format key-value \
    --input pages.tsv --out runs/index
"""

from collections.abc import Iterator

from mtflows import Job


def postings(document: str, text: str) -> Iterator[tuple[str, str]]:
    for word in set(text.lower().split()):
        yield word, document


def posting_list(word: str, documents: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
    yield word, sorted(documents)


job = Job(map=postings, reduce=posting_list)
