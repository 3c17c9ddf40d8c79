"""A parallel corpus, from two sides or from one file of pairs: `|||` lines, TSV or TMX."""

import re
import uuid
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from mtcore.corpus.lines import expand_inputs
from mtcore.corpus.splits import Split, write_split
from mtcore.corpus.text import Text, in_order, scan, scan_parallel
from storage.columns import Ragged
from storage.errors import InputError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

Locate = Callable[[int], str]
Sides = tuple[list[bytes], list[bytes]]

_BLANKS = b" \t\r"
_SEPARATOR = re.compile(rb"\|\|\|(?<![^ \t\r]...)(?![^ \t\r])")
_QUOTED = re.compile(rb'"((?:[^"]|"")*)"')
_QUOTED_ROW = re.compile(rb'"(?:[^"]|"")*"(?:\t"(?:[^"]|"")*")+')
_TELLING_LINES = 5
_SUFFIX = re.compile(r"\.(tmx|tsv)(\.\w+)?$", re.IGNORECASE)


def scan_pairs(
    engine: "Engine",
    source: Sequence[str] = (),
    target: Sequence[str] = (),
    bitext: Sequence[str] = (),
    encoding: str = "utf-8",
    languages: tuple[str | None, str | None] = (None, None),
    columns: Sequence[int] = (),
) -> tuple[Text, Text]:
    """The two sides. In errors, their lines keep the names and numbers that the user knows."""
    if not bitext:
        first, second = scan_parallel(engine, [source, target], encoding)
        return first, second
    pairs: list[tuple[Split, Split]] = []
    for is_tmx, group in groupby(_files(bitext), lambda url: _suffix(url) == "tmx"):
        if is_tmx:
            converted = engine.bag(group).map(_convert_tmx, languages, engine.scratch())
            pairs += [pair for file in engine.gather(converted, "Reading TMX") for pair in file]
        else:
            pairs += _split_text(engine, scan(engine, list(group), encoding), columns)
    if not pairs:
        raise InputError(f"{', '.join(bitext)} holds no sentence pairs. Check the path.")
    return Text(pair[0] for pair in pairs), Text(pair[1] for pair in pairs)


def split_pairs(lines: Ragged, locate: Locate) -> tuple[Ragged, Ragged]:
    """The sides of `source ||| target` lines. A blank line is a pair of empty sides."""
    sources, targets = _at_bars(lines.to_bytes(), locate)
    return Ragged.of_bytes(sources), Ragged.of_bytes(targets)


def _files(inputs: Sequence[str]) -> list[str]:
    """A folder is opened up only if it holds TMX, for it may be a stream artifact."""
    urls = []
    for url in inputs:
        within = expand_inputs([url])
        urls += within if any(_suffix(each) == "tmx" for each in within) else [url]
    return urls


def _suffix(url: str) -> str | None:
    match = _SUFFIX.search(url)
    return match[1].lower() if match else None


def _split_text(engine: "Engine", text: Text, columns: Sequence[int]) -> list[tuple[Split, Split]]:
    tabbed: dict[str, bool] = {}
    for split in text.splits:
        if split.name not in tabbed and (line := split.read().strip().partition(b"\n")[0]):
            by_name = bool(columns) or _suffix(split.name) == "tsv"
            tabbed[split.name] = by_name or (b"\t" in line and not _SEPARATOR.search(line))
    scratch = engine.scratch()
    plans = [
        (split, files.join(scratch, str(at)), tabbed.get(split.name, False))
        for at, split in enumerate(text.splits)
    ]
    return engine.gather(engine.bag(plans).map(_split, list(columns)), "Splitting pairs")


def _split(plan: tuple[Split, str, bool], columns: list[int]) -> tuple[Split, Split]:
    split, url, tabbed = plan
    lines = split.read().split(b"\n")[: split.lines]

    def locate(row: int) -> str:
        return f"{split.name}, line {split.line + row + 1:,}"

    sides = _at_tabs(lines, locate, columns) if tabbed else _at_bars(lines, locate)
    first, second = _write_sides(sides, url, split.name)
    return first._replace(line=split.line), second._replace(line=split.line)


def _write_sides(sides: Sides, url: str, name: str) -> tuple[Split, Split]:
    first, second = (
        write_split(f"{url}-{at}", b"\n".join([*side, b""]), name) for at, side in enumerate(sides)
    )
    return first, second


def _at_bars(lines: list[bytes], locate: Locate) -> Sides:
    sides: Sides = [], []
    for row, line in enumerate(lines):
        fields = _SEPARATOR.split(line)
        if len(fields) != 2 and line.strip(_BLANKS):
            raise InputError(
                f"{locate(row)} has {len(fields) - 1 or 'no'} ' ||| ' separators, but needs one "
                "between source and target. Text with that token goes in --source and --target."
            )
        sides[0].append(fields[0].strip(_BLANKS))
        sides[1].append(fields[-1].strip(_BLANKS))
    return sides


def _at_tabs(lines: list[bytes], locate: Locate, columns: list[int]) -> Sides:
    sides: Sides = [], []
    wanted = columns or [1, 2]
    # Some programs quote every cell. A few lines of quoted speech could be chance.
    filled_lines = [line for line in lines if line.strip(_BLANKS)]
    all_quoted = len(filled_lines) >= _TELLING_LINES and all(
        map(_QUOTED_ROW.fullmatch, filled_lines)
    )
    for row, line in enumerate(lines):
        fields = line.split(b"\t") if line.strip(_BLANKS) else [b""] * max(wanted)
        if len(fields) != 2 and not columns:
            # Spreadsheets pad rows with empty cells, and people line columns up with tabs.
            filled = [field for field in fields if field.strip(_BLANKS)]
            fields = filled if len(filled) > 1 else fields[:2]
        if len(fields) < max(wanted) or (len(fields) > 2 and not columns):
            raise InputError(
                f"{locate(row)} has {len(fields)} tab-separated field(s), but needs {max(wanted)}. "
                "Mend the line, or name the source's and the target's with --columns."
            )
        for side, column in zip(sides, wanted, strict=True):
            side.append(_unquoted(fields[column - 1].strip(_BLANKS), all_quoted))
    return sides


def _unquoted(field: bytes, all_quoted: bool) -> bytes:
    """Spreadsheets quote a cell that holds quotes, and double those. Other quotes are text."""
    match = _QUOTED.fullmatch(field) if all_quoted or b'""' in field else None
    return match[1].replace(b'""', b'"') if match else field


def _convert_tmx(
    url: str, languages: tuple[str | None, str | None], scratch: str
) -> list[tuple[Split, Split]]:
    from mtcore.corpus.tmx import read_tmx

    written = [
        _write_sides(sides, files.join(scratch, uuid.uuid4().hex), url)
        for sides in read_tmx(url, languages)
    ]
    first, second = (in_order(pair[side] for pair in written) for side in (0, 1))
    return list(zip(first, second, strict=True))
