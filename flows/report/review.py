"""Writes the review list of `localize` as a page."""

from collections.abc import Mapping, Sequence
from importlib.resources import files as package_files

import jinja2

from mtcore.projects.review import Row
from storage.artifacts.artifact import Artifact
from storage.fs import files

NAME = "review.html"
# A browser takes seconds to lay out more. The export has them all.
_MOST_ROWS = 10_000


def write_review_page(
    review: Artifact, rows: Sequence[Row], languages: Mapping[str, str], failures: Sequence[str]
) -> tuple[str, str]:
    """The page's URL, and its text."""
    source = (package_files(__package__) / "review.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(source).render(
        **review.parameters,
        rows=rows[:_MOST_ROWS],
        total=len(rows),
        languages=languages,
        shown=sorted({row.language for row in rows[:_MOST_ROWS]}),
        failures=failures,
    )
    url = files.join(review.url, NAME)
    files.write_bytes(url, page.encode(errors="replace"))
    return url, page
