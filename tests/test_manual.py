"""Every link within the manual leads to a file, and to a heading in it."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

PROJECT = Path(__file__).parents[1]
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    addresses = (each.attrGet("href") or each.attrGet("src") for each in inline)
    return [address for address in addresses if address and "://" not in address]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_dead(page):
    dead = []
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert not dead


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(PROJECT / "README.md")}
    assert {str(page.relative_to(PROJECT)) for page in PAGES} - listed == {"README.md"}
