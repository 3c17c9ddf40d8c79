"""List the pages that link to each page. An input line is a URL, a tab and the page's HTML.

mtflows mapreduce --job examples/reverse_links.py:job --input-format key-value \
    --input pages.tsv --out runs/links
"""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from mtflows import Job

HREF = re.compile(r'href="([^"#]+)')


def links(source: str, html: str) -> Iterator[tuple[str, str]]:
    for target in HREF.findall(html):
        yield urljoin(source, target), source


def sources(target: str, pages: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
    yield target, sorted(set(pages))


job = Job(map=links, reduce=sources)
