"""Where a system's lessons lie. A system that has none needs no other module of this package."""

from storage.artifacts import versions
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import newest_kind
from storage.fs import files

FOLDER = "lessons"
PAGES = "pages"
CELL_FOLDERS = ("logs", "runs")  # of lessons that are still a table of cells


def lessons_url(system: Artifact) -> str:
    """All the versions in a folder share its lessons."""
    parent = system.url.rpartition("/")[0]
    is_version = "version" in system.statistics and newest_kind(parent) == versions.KIND
    return files.join(parent if is_version else system.url, FOLDER)


def has_lessons(url: str) -> bool:
    """Also if they have lost their manifest, so that a reader reports it."""
    return any(
        name.startswith(("_manifest-", PAGES, *CELL_FOLDERS)) for name in files.children(url)
    )
