"""The stored lessons of a system: pages of a few lessons each, and a manifest that lists them.

A page is named by its checksum and never changes. To add a lesson or take one back, a writer stores
one new page and a new manifest, and removes those that they replace. A reader reads only the pages
that it lacks. docs/formats.md has the layout.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mtcore.formats.languages import Languages
from mtcore.translator.lessons.folder import CELL_FOLDERS, PAGES, has_lessons
from mtcore.translator.memory.pairs import ApprovedPair
from storage.artifacts.lock import locked
from storage.artifacts.manifest import (
    Manifest,
    fingerprint,
    manifest_numbers,
    manifest_url,
    read_manifests,
    write_manifest,
)
from storage.errors import CorruptionError, check_version
from storage.fs import files

KIND = "lessons"
VERSION = 3  # Versions 1 and 2 are tables of cells.
WAIT_SECONDS = 120  # for another process that is teaching
PAGE_BYTES = 64 << 10  # A larger lesson has a page to itself.
_MOST_SYSTEMS = 3  # whose studies of a lesson are kept, so that a rollback finds its own
_READ_ATTEMPTS = 5


class Taught(NamedTuple):
    """One lesson. `carry_over` is the user's word that its new terms are meant.

    It is None in a lesson that was stored when there was no such choice. A small lesson has
    `drafts`, the trained system's own translations, which show what the person changed.
    """

    number: int
    timestamp: int  # in microseconds since 1970
    languages: Languages
    pairs: list[ApprovedPair]
    carry_over: bool | None
    drafts: Sequence[str] = ()

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp // 10**6, UTC)


class StoredLesson(NamedTuple):
    """`studies` has what a system made of each pair, by that system's fingerprint."""

    lesson: Taught
    studies: Mapping[str, Sequence[Any]]


Page = Sequence[StoredLesson]


@dataclass(frozen=True)
class Book:
    """The lessons at `url` as they were at one moment."""

    url: str
    pages: Mapping[str, Page] = field(default_factory=dict)  # by name, the oldest first
    last: int = 0  # the highest number that was ever given
    is_cells: bool = False

    def __iter__(self) -> Iterator[StoredLesson]:
        return (stored for page in self.pages.values() for stored in page)

    def current(self) -> "Book":
        """As the folder is now, whoever has changed, restored or removed it."""
        for _ in range(_READ_ATTEMPTS - 1):
            # A writer may have removed a manifest or a page since it was listed.
            numbers = manifest_numbers(self.url)
            try:
                return self._read()
            except CorruptionError:
                if numbers and numbers == manifest_numbers(self.url):
                    raise
        return self._read()

    def _read(self) -> "Book":
        manifest = _newest_manifest(self.url)
        if manifest is None:
            return Book(self.url)
        if manifest["kind"] != KIND:
            name = fingerprint(manifest, files.sizes(self.url))
            return self if name in self.pages else _read_cells(self.url, name)
        pages = {x: self.pages.get(x) or _read_page(self.url, x) for x in manifest["pages"]}
        return Book(self.url, pages, manifest["last"])

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Only within this, and on the `current` book, may the methods below be called."""
        with locked(self.url, WAIT_SECONDS):
            yield

    def adding(self, stored: StoredLesson) -> "Book":
        if not has_lessons(self.url):
            self._replacing([], [], 0)  # so that pages with no manifest always mean damage
        last = list(self.pages)[-1:]
        if last and not self.is_cells and files.size(_page_url(self.url, *last)) >= PAGE_BYTES:
            last = []
        lessons = [*(each for name in last for each in self.pages[name]), stored]
        return self._replacing(last, lessons, stored.lesson.number)

    def without(self, number: int) -> "Book":
        names = [name for name, page in self.pages.items() if number in _numbers(page)]
        others = [each for each in self.pages[names[0]] if each.lesson.number != number]
        return self._replacing(names, others, self.last)

    def with_studies(self, system: str, studies: Mapping[int, Sequence[Any]]) -> "Book":
        """`studies` are those of one system, by the lesson's number."""
        lessons = [
            StoredLesson(lesson, dict([*own.items(), (system, added)][-_MOST_SYSTEMS:]))
            if (added := studies.get(lesson.number))
            else StoredLesson(lesson, own)
            for lesson, own in self
        ]
        return self._replacing(list(self.pages), lessons, self.last)

    def _replacing(self, names: list[str], lessons: Page, last: int) -> "Book":
        """Commit the book that has `lessons` in place of the pages of these names."""
        kept = {name: page for name, page in self.pages.items() if name not in names}
        pages = kept | dict(_write_pages(self.url, lessons))
        pages = dict(sorted(pages.items(), key=lambda item: item[1][0].lesson.number))
        number, _ = write_manifest(self.url, _manifest(list(pages), last))
        unused = [manifest_url(self.url, old) for old in manifest_numbers(self.url) if old < number]
        unused += [files.join(self.url, name) for name in CELL_FOLDERS]
        stored = files.children(files.join(self.url, PAGES))
        for url in unused + [_page_url(self.url, name) for name in stored if name not in pages]:
            files.remove(url)
        return Book(self.url, pages, last)


def faults(url: str) -> Iterator[str]:
    """A message for the damage in the lessons at `url`, if there is any."""
    try:
        Book(url).current()
    except CorruptionError as error:
        yield str(error)


def _numbers(page: Page) -> list[int]:
    return [stored.lesson.number for stored in page]


def _manifest(pages: list[str], last: int) -> Manifest:
    return {
        "kind": KIND,
        "version": VERSION,
        "fingerprint": fingerprint(pages),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "parameters": {},
        "statistics": {},
        "cost": {},
        "data": PAGES,
        "parts": {},
        "text": None,
        "pages": pages,
        "last": last,
    }


def _newest_manifest(url: str) -> Manifest | None:
    """An older one never stands in, since that would lose a lesson."""
    if not has_lessons(url):
        return None
    newest = max(manifest_numbers(url), default=0)
    with contextlib.suppress(CorruptionError):
        if (manifests := read_manifests(url, VERSION)) and max(manifests) >= newest:
            return manifests[max(manifests)]
    if newest:
        raise _damaged(url, manifest_url(url, newest), "is damaged")
    raise _damaged(url, url, "has lost its manifest")


def _page_url(url: str, name: str) -> str:
    return files.join(url, PAGES, name)


def _page_name(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.jsonl"


def _write_pages(url: str, lessons: Iterable[StoredLesson]) -> Iterator[tuple[str, Page]]:
    groups: list[list[tuple[StoredLesson, bytes]]] = []
    size = PAGE_BYTES
    for stored in lessons:
        fields = stored.lesson._asdict() | {"studies": stored.studies}
        line = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        if max(size, len(line)) >= PAGE_BYTES:
            groups.append([])
            size = 0
        groups[-1].append((stored, line))
        size += len(line)
    for group in groups:
        content = b"".join(line for _, line in group)
        files.write_bytes(_page_url(url, name := _page_name(content)), content, durable=True)
        yield name, [stored for stored, _ in group]


def _read_page(url: str, name: str) -> Page:
    try:
        content = files.read_bytes(_page_url(url, name))
    except FileNotFoundError:
        raise _damaged(url, _page_url(url, name), "is missing") from None
    if _page_name(content) != name:
        raise _damaged(url, _page_url(url, name), "is damaged")
    page = []
    for fields in map(json.loads, content.splitlines()):
        pairs = [ApprovedPair._make([*texts, tuple(waived)]) for *texts, waived in fields["pairs"]]
        number, timestamp, languages = fields["number"], fields["timestamp"], fields["languages"]
        lesson = Taught(
            number, timestamp, tuple(languages), pairs, fields["carry_over"], fields["drafts"]
        )
        page.append(StoredLesson(lesson, fields["studies"]))
    return page


def _read_cells(url: str, name: str) -> Book:
    """A table of cells is read as one page, which the next writer replaces."""
    from storage.cells.table import CellTable

    page, number = [], 0
    for cell in CellTable.open(url).scan(families=["event"]):
        number, event = int(cell.row), json.loads(cell.value)
        check_version(url, event["version"], 1)
        if "pairs" in event:
            pairs = [ApprovedPair(*pair) for pair in event["pairs"]]
            lesson = Taught(number, cell.timestamp, tuple(event["languages"]), pairs, None)
            page.append(StoredLesson(lesson, {}))
    return Book(url, {name: page}, number, is_cells=True)


def _damaged(url: str, what: str, fault: str) -> CorruptionError:
    return CorruptionError(
        f"{what} {fault}, so the system's lessons cannot be read. Restore {url} from a copy, or "
        "move it away to translate without them."
    )
