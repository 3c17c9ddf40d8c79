"""A text: numbered lines in files, which tasks read in blocks."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from mtcore.inputs.inputs import expand_inputs, is_output
from mtcore.inputs.lines import (
    LF,
    MAX_SENTENCE_BYTES,
    READ_BYTES,
    line_too_long,
    split_lines,
    whole_lines,
)
from mtcore.inputs.sentences import each_sentence
from mtcore.inputs.splits import Split, plan_surveys, survey, write_split
from mtcore.mapreduce.lineage import Located
from storage.artifacts import folders
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.artifacts.stream import StreamPart, part_url
from storage.columns import Ragged, offsets_of
from storage.errors import InputError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


@dataclass(frozen=True)
class TextBlock:
    """Lines of a text from `first_line`. Each piece is a split, and its lines from and up to."""

    index: int
    first_line: int
    lines: int
    pieces: tuple[tuple[Split, int, int], ...]

    def buffer(self) -> np.ndarray:
        """The lines as bytes, each ended by LF."""
        buffer = np.empty(sum(split.size for split, _, _ in self.pieces), np.uint8)
        size = 0
        for piece in self.pieces:
            data, start, stop = _read(*piece)
            buffer[size : size + stop - start] = data[start:stop]
            size += stop - start
        return buffer[:size]

    def read(self) -> Ragged:
        return split_lines(self.buffer())

    def stored_spans(self) -> list[tuple[str, int, int]]:
        return [(split.url, split.start, split.stop) for split, _, _ in self.pieces]

    def locate(self, row: int) -> str:
        for split, start, stop in self.pieces:
            if row < stop - start:
                return f"{split.name}, line {split.line + start + row + 1:,}"
            row -= stop - start
        raise IndexError(row)

    @property
    def url(self) -> str:
        return self.pieces[0][0].name

    @property
    def offset(self) -> int:
        """Where the first line starts in its file, once that is decompressed and cleaned."""
        return self.pieces[0][0].offset + _read(*self.pieces[0])[1]


def _read(split: Split, start: int, stop: int) -> tuple[np.ndarray, int, int]:
    """A split's bytes, and where two of its lines start."""
    data = np.frombuffer(split.read(), np.uint8)
    if start == 0 and data[-1] == LF and stop == np.count_nonzero(data == LF):
        return data, 0, len(data)
    ends = np.flatnonzero(data == LF) + 1
    return data, int(ends[start - 1]) if start else 0, int(ends[stop - 1])


class Text:
    """The lines of some splits. A split may hold further, blank lines that do not count."""

    def __init__(self, splits: Iterable[Split]) -> None:
        self.splits = [split for split in splits if split.lines]
        self._first_lines = offsets_of([split.lines for split in self.splits])
        self._first_bytes = offsets_of([split.size for split in self.splits])
        self.lines = int(self._first_lines[-1])
        self.size = int(self._first_bytes[-1])
        digest = fingerprint([(s.checksum, s.size, s.lines) for s in self.splits])
        self.fingerprint: str = Located(digest).at(split.url for split in self.splits)

    @property
    def name(self) -> str:
        """Its first file, for messages."""
        return self.splits[0].name if self.splits else "An empty text"

    def block(self, start: int, stop: int, index: int = 0) -> TextBlock:
        stop = min(stop, self.lines)
        first = int(np.searchsorted(self._first_lines, start, "right")) - 1
        last = int(np.searchsorted(self._first_lines, stop)) if start < stop else first
        pieces = tuple(
            (split, max(start - line, 0), min(stop - line, split.lines))
            for split, line in zip(
                self.splits[first:last], self._first_lines[first:last].tolist(), strict=True
            )
        )
        return TextBlock(index, start, stop - start, pieces)

    def cuts(self, block_bytes: int) -> np.ndarray:
        """Line numbers, from 0 to the last, that are about `block_bytes` apart."""
        return even_cuts(self._first_bytes, self._first_lines, block_bytes)

    def blocks(self, block_bytes: int) -> list[TextBlock]:
        edges = enumerate(pairwise(self.cuts(block_bytes).tolist()))
        return [self.block(start, stop, index) for index, (start, stop) in edges]

    def head(self, lines: int) -> "Text":
        room = (lines - self._first_lines[:-1]).clip(0).tolist()
        cut = zip(self.splits, room, strict=True)
        return Text(split._replace(lines=min(split.lines, most)) for split, most in cut)

    def __add__(self, other: "Text") -> "Text":
        return Text([*self.splits, *other.splits])

    def files(self) -> list["Text"]:
        places = pairwise([("", 0), *((split.name, split.line) for split in self.splits)])
        starts = [at for at, (old, new) in enumerate(places) if new[0] != old[0] or new <= old]
        return [Text(self.splits[start:stop]) for start, stop in pairwise([*starts, None])]

    def read(self, start: int, stop: int) -> Ragged:
        return self.block(start, stop).read()

    def locate(self, line: int) -> str:
        return self.block(line, line + 1).locate(0)


def even_cuts(sizes: np.ndarray, lines: np.ndarray, block_size: int) -> np.ndarray:
    """Cut lines into blocks of one size, knowing the total size before some of the lines."""
    count = max(-(-int(sizes[-1]) // max(block_size, 1)), 1)
    inner = np.interp(np.linspace(0, sizes[-1], count + 1)[1:-1], sizes, lines).astype(np.int64)
    return np.union1d(inner, [0, lines[-1]])


@dataclass
class _File:
    """A file's splits. Of its `lines`, those after the first `least` are blank."""

    name: str
    splits: list[Split]

    @property
    def lines(self) -> int:
        return sum(split.lines for split in self.splits)

    @property
    def least(self) -> int:
        filled = [split for split in self.splits if split.blank < split.lines]
        return filled[-1].line + filled[-1].lines - filled[-1].blank if filled else 0

    def head(self, lines: int) -> list[Split]:
        return [
            s._replace(lines=min(s.lines, lines - s.line)) for s in self.splits if s.line < lines
        ]


def in_order(splits: Iterable[Split]) -> list[Split]:
    """The splits of one file, each told where it starts."""
    placed, line, offset = [], 0, 0
    for split in splits:
        placed.append(split._replace(line=line, offset=offset))
        line, offset = line + split.lines, offset + split.size
    return placed


def text_of_stream(parts: Sequence[StreamPart] | None) -> Text:
    return Text(map(Split.of_part, parts or []))


def named_stream(artifact: Artifact, name: str) -> Text:
    """One of the texts whose parts an artifact lists in its arrays "streams"."""
    parts = enumerate(artifact.arrays("streams")[name].tolist())
    return text_of_stream(
        [StreamPart(part_url(artifact.data(name), at), *row) for at, row in parts]
    )


def text_of(engine: "Engine", strings: Iterable[str], name: str = "The text") -> Text:
    """A text with a line for each string. A string may end with a line feed, but not hold one."""
    strings = strings if isinstance(strings, dict) else each_sentence(strings)

    def lines() -> Iterator[bytes]:
        for number, string in enumerate(strings, 1):
            if "\n" in string.removesuffix("\n"):
                raise InputError(f"{name}, sentence {number:,} holds a line feed. Split it there.")
            yield (string.removesuffix("\n") + "\n").encode(errors="surrogatepass")

    source, scratch = lines(), engine.scratch()
    pieces = whole_lines(lambda: b"".join(islice(source, READ_BYTES >> 6)), name, "utf-8")
    splits = (
        write_split(files.join(scratch, str(at)), each, name) for at, each in enumerate(pieces)
    )
    return Text(in_order(splits))


def scan(
    engine: "Engine",
    inputs: Sequence[str],
    encoding: str = "utf-8",
    raw: bool = False,
    damaged: bool = False,
    documents: bool = False,
) -> Text:
    """Check, count and fingerprint files, folders, globs and stream artifacts.

    Blank lines at a file's end are dropped. `raw` keeps them, and any bytes that are not UTF-8.
    `damaged` keeps only those bytes. Lines have the limit of a sentence, but for those two and
    for `documents`.
    """
    (found,) = _scan_sides(engine, [inputs], encoding, raw or damaged)
    text = Text(split for file in found for split in file.head(file.lines if raw else file.least))
    if not text.lines:
        raise _no_text(inputs)
    return text if raw or damaged or documents else of_sentences(text)


def scan_parallel(
    engine: "Engine", sides: Sequence[Sequence[str]], encoding: str = "utf-8", raw: bool = False
) -> list[Text]:
    """Texts that match line for line. Sides of as many files each also match file for file."""
    found = _scan_sides(engine, sides, encoding, raw)
    if len({len(side) for side in found}) > 1:
        found = [[_as_one(inputs, side)] for inputs, side in zip(sides, found, strict=True)]
    splits: list[list[Split]] = [[] for _ in sides]
    for matching in zip(*found, strict=True):
        longest = max(matching, key=lambda file: file.least)
        for side, file in zip(splits, matching, strict=True):
            if file.lines < longest.least:
                raise InputError(
                    f"{longest.name} has {longest.least:,} lines but {file.name} has "
                    f"{file.lines:,}. The two sides must match line for line."
                )
            side += file.head(longest.least)
    if not splits[0]:
        raise _no_text(sides[0])
    return [Text(side) if raw else of_sentences(Text(side)) for side in splits]


def of_sentences(text: Text) -> Text:
    """The text, unless a line is too long for a sentence."""
    for split in text.splits:
        if split.long_row is not None:
            place = f"{split.name}, line {split.line + split.long_row + 1:,}"
            raise line_too_long(place, MAX_SENTENCE_BYTES)
    return text


class _Joined(_File):
    """Several files that stand for one, and keep their own names and line numbers."""

    @property
    def least(self) -> int:
        return _File(self.name, in_order(self.splits)).least

    def head(self, lines: int) -> list[Split]:
        kept = _File(self.name, in_order(self.splits)).head(lines)
        return [own._replace(lines=cut.lines) for own, cut in zip(self.splits, kept, strict=False)]


def _as_one(inputs: Sequence[str], side: list[_File]) -> _File:
    splits = [split for file in side[:-1] for split in file.head(file.least)]
    return _Joined(", ".join(inputs), splits + (side[-1].splits if side else []))


def _no_text(inputs: Sequence[str]) -> InputError:
    return InputError(f"{', '.join(inputs)} holds no text. Check the path.")


def _scan_sides(
    engine: "Engine", sides: Sequence[Sequence[str]], encoding: str, raw: bool
) -> list[list[_File]]:
    found = [[file for url in inputs for file in _files_of(url, engine.root)] for inputs in sides]
    unread = [file for side in found for file in side if not file.splits]
    surveys = [each for at, f in enumerate(unread) for each in plan_surveys(at, f.name, encoding)]
    if surveys:
        bag = engine.bag(surveys).map(survey, encoding, raw, engine.scratch())
        for share, splits in zip(surveys, engine.gather(bag, "Reading"), strict=True):
            unread[share.file].splits += splits
    for file in unread:
        file.splits = in_order(file.splits)
        if not raw and file.lines == 1 and b"\r" in file.splits[0].read().strip():
            logging.getLogger("mtflows").warning(
                "%s is read as one line, since only a line feed ends one. If its carriage "
                "returns are line ends, save it with LF or CRLF.",
                file.name,
            )
    return found


def _files_of(url: str, out: str | None) -> list[_File]:
    """A stream artifact's splits are known from its manifest. Those of files are not yet."""
    url = files.absolute(url)
    # A job's part files may be compressed, and are then no stream.
    if is_output(url) and not files.exists(files.join(url, "part-00000.gz")):
        parts = Artifact.open(url, version=None).text  # Lines are stored alike in every version.
        if parts is None:
            raise InputError(f"{url} is an artifact with no lines. Write them with `export`.")
        splits = in_order(Split.of_part(part)._replace(name=url) for part in parts if part.lines)
        return [_File(url, splits)] if splits else []
    names = expand_inputs([url])
    # A run's output may lie in the folder that it reads, but is not its input.
    inner = out and out != url and not folders.is_within(url, out)
    return [_File(name, []) for name in names if not (inner and folders.is_within(name, out or ""))]
