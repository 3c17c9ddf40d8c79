"""A parallel corpus on the cluster, from two sides or from files of pairs in any format."""

import logging
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from mtcore.corpus.oneline import to_line
from mtcore.corpus.text import Text, scan, scan_parallel
from mtcore.formats import tabular
from mtcore.inputs.inputs import expand_inputs, suffix_of
from mtcore.inputs.splits import Split, write_split
from storage.columns import Ragged
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

Languages = tuple[str | None, str | None]

_SPLIT_PAIRS = 50_000


class Bitext(NamedTuple):
    """`left_out` counts entries by the reason. `blanks` of them stand as pairs of empty lines, so
    that the rows of a TSV file and the units of a TMX file keep their numbers.
    """

    source: Text
    target: Text
    languages: Languages
    left_out: Counter[str]
    blanks: int = 0

    def counted_in(self, statistics: Mapping[str, Any]) -> dict[str, Any]:
        """A corpus's statistics, with each entry that was left out under its true reason."""
        empty = statistics["empty_pairs"] - self.blanks
        return {**statistics, "empty_pairs": empty, "left_out": dict(self.left_out)}


class _Written(NamedTuple):
    """A task's pairs. `blanks` are the numbers, in their file, of the rows that it left out."""

    name: str
    splits: list[tuple[Split, Split]]
    blanks: list[int]
    left_out: Counter[str]


def scan_pairs(
    engine: "Engine",
    source: Sequence[str] = (),
    target: Sequence[str] = (),
    bitext: Sequence[str] = (),
    encoding: str = "utf-8",
    languages: Languages = (None, None),
    columns: Sequence[int] = (),
    tagged: bool = True,
) -> Bitext:
    """The two sides, whose lines keep the names and numbers that the user knows.

    The files give the languages that are None. Without `tagged`, inline codes become spaces.
    """
    if not bitext:
        first, second = scan_parallel(engine, [source, target], encoding)
        return Bitext(first, second, languages, Counter())
    from mtcore.formats import pairs as reading
    from mtcore.formats.languages import settle

    urls = _files(bitext)
    bilingual = list(filter(reading.names_languages, urls))
    if bilingual and not all(languages):
        surveys = engine.gather(engine.bag(bilingual).map(reading.survey), "Finding languages")
        languages = settle(dict(zip(bilingual, surveys, strict=True)), languages)
    written: list[_Written] = []
    left_out = Counter[str]()
    for is_bilingual, group in groupby(urls, reading.names_languages):
        if is_bilingual:
            tasks = engine.bag(group).map(_convert, languages, tagged, engine.scratch())
            written += engine.gather(tasks, "Reading pairs")
            continue
        parts = _split_text(engine, scan(engine, list(group), encoding), columns)
        for name, own in groupby(parts, lambda part: part.name):
            reading.count_strays(name, [row for part in own for row in part.blanks], left_out)
        written += parts
    left_out = sum((part.left_out for part in written), left_out)
    first, second = (Text(pair[at] for part in written for pair in part.splits) for at in (0, 1))
    blanks = sum(len(part.blanks) for part in written)
    if first.lines == blanks:
        raise reading.no_pairs(bitext, left_out)
    if left_out:
        logging.getLogger("mtflows").info("Left out on reading: %s.", reading.described(left_out))
    return Bitext(first, second, languages, left_out, blanks)


def split_pairs(lines: Ragged, locate: tabular.Locate) -> tuple[Ragged, Ragged]:
    """The sides of `source ||| target` lines. A blank line is a pair of empty sides."""
    pairs = list(tabular.at_bars(lines.to_strings(), locate))
    sources, targets = (Ragged.of_strings(pair[at] for pair in pairs) for at in (0, 1))
    return sources, targets


def _files(inputs: Sequence[str]) -> list[str]:
    """A folder is opened up only if it holds more than lines, for it may be a stream artifact."""
    from mtcore.formats.pairs import names_languages

    urls = []
    for url in inputs:
        within = expand_inputs([url])
        urls += within if any(map(names_languages, within)) else [url]
    return urls


def _convert(url: str, languages: Languages, tagged: bool, scratch: str) -> _Written:
    from mtcore.formats.pairs import entry_pairs

    left_out = Counter[str]()
    written = _write(entry_pairs(url, languages, tagged, left_out), url, 0, scratch)
    return written._replace(left_out=left_out)


def _split_text(engine: "Engine", text: Text, columns: Sequence[int]) -> list[_Written]:
    """A task for each split. A quoted field may run over lines, so such a file is one task."""
    plans = []
    for file in text.files():
        start = file.splits[0].read().decode()
        layout = tabular.layout_of(start, file.name, suffix_of(file.name) == "tsv", columns)
        shares = [file.splits] if layout.quoted else [[split] for split in file.splits]
        plans += [(splits, layout) for splits in shares]
    return engine.gather(engine.bag(plans).map(_split, engine.scratch()), "Splitting pairs")


def _split(plan: tuple[list[Split], tabular.Layout], scratch: str) -> _Written:
    from mtcore.formats.pairs import naming_formats

    splits, layout = plan
    name, start = splits[0].name, splits[0].line
    lines = (line for split in splits for line in split.read().decode().split("\n")[: split.lines])
    rows = tabular.rows(lines, layout, lambda row: f"{name}, line {start + row + 1:,}")
    with naming_formats():
        return _write(rows, name, start, scratch)


def _write(rows: Iterable[tuple[str, str] | None], name: str, line: int, scratch: str) -> _Written:
    written = _Written(name, [], [], Counter())
    rows = iter(rows)
    while batch := list(islice(rows, _SPLIT_PAIRS)):
        written.blanks.extend(line + at for at, pair in enumerate(batch) if pair is None)
        sides = ("".join(f"{to_line(p[at])}\n" if p else "\n" for p in batch) for at in (0, 1))
        first, second = (
            write_split(files.join(scratch, uuid.uuid4().hex), side.encode(), name)
            for side in sides
        )
        written.splits.append((first._replace(line=line), second._replace(line=line)))
        line += len(batch)
    return written
