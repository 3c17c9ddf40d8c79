"""A parallel corpus on the cluster, from two sides or from files of pairs in any format."""

import json
import logging
import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from mtcore.corpus import damage, uses
from mtcore.corpus.oneline import from_line, to_line
from mtcore.corpus.text import Text, in_order, named_stream, of_sentences, scan, scan_parallel
from mtcore.formats import pairs as reading
from mtcore.formats.entries import BAD_RECORD, CONTROL, STRAY_TAB
from mtcore.formats.languages import Languages, settle
from mtcore.formats.tables import records
from mtcore.formats.tables.pairs import (
    Choice,
    Delimited,
    JsonLines,
    PairLines,
    PairRow,
    ParquetPairs,
    pair_lines,
)
from mtcore.inputs.inputs import expand_inputs, is_output
from mtcore.inputs.splits import Split, write_split
from mtcore.syntaxes.parsing import branch_pairs
from mtcore.text.message import Message
from mtcore.text.use import use_line
from storage.artifacts.artifact import Artifact
from storage.errors import UsageError
from storage.fs import files

if TYPE_CHECKING:
    import pyarrow as pa

    from mtcore.mapreduce.engine import Engine

_SPLIT_PAIRS = 20_000
_MARKS = {STRAY_TAB: damage.STRAY_TAB, BAD_RECORD: damage.BAD_RECORD}


class Bitext(NamedTuple):
    """`left_out` counts entries by the reason. `blanks` of them stand as pairs of empty lines, so
    that the rows of a TSV file and the units of a TMX file keep their numbers.

    `records` are scratch files with all the fields of each pair, in JSONL or Parquet. `uses` is
    the text that `mtcore.corpus.uses` describes, if any file holds messages.
    """

    source: Text
    target: Text
    languages: Languages
    left_out: Counter[str]
    blanks: int = 0
    records: Sequence[Split] = ()
    uses: Text | None = None

    def counted_in(self, statistics: Mapping[str, Any]) -> dict[str, Any]:
        """A corpus's statistics, with each entry that was left out under its true reason."""
        empty = statistics["empty_pairs"] - self.blanks
        return {**statistics, "empty_pairs": empty, "left_out": dict(self.left_out)}


class _Written(NamedTuple):
    """A task's pairs. `faults` has the numbers, in their file, of the rows that it left out."""

    name: str
    splits: list[list[Split]]  # For each batch: its sources, its targets and perhaps its records
    faults: dict[str, list[int]]
    left_out: Counter[str]
    uses: Split | None = None


class _Writer(NamedTuple):
    scratch: str
    for_cleaning: bool
    keeps_records: bool

    def write(
        self,
        rows: Iterable[PairRow],
        name: str,
        line: int,
        names: Sequence[str] = (),
        table: "pa.Table | None" = None,
        suffix: str = "",
    ) -> _Written:
        """`names` head the fields of CSV. A `table` has the records of one batch of Parquet.

        `suffix` is that of the file of records, which tells JSONL from other rows.
        """
        written, rows = _Written(name, [], {}, Counter()), iter(rows)
        while batch := list(islice(rows, _SPLIT_PAIRS)):
            kept = [self._record(row, names) for row in batch if self.keeps_records and not table]
            for at, row in enumerate(batch):
                if row.fault and self.for_cleaning and row.fault in _MARKS:
                    batch[at] = PairRow(_MARKS[row.fault] + row.source, "")
                elif row.fault:
                    batch[at] = PairRow("", "")
                    written.faults.setdefault(row.fault, []).append(line + at)
            texts = (
                "".join(f"{to_line(x.target if at else x.source)}\n" for x in batch)
                for at in (0, 1)
            )
            splits = [self._split(text.encode(), name) for text in texts]
            if kept:
                splits.append(self._split("\n".join([*kept, ""]).encode(), name, suffix))
            if table and self.keeps_records:
                data = b"".join(records.parquet_pieces([table], table.schema))
                splits.append(self._split(data, name, ".parquet")._replace(lines=len(batch)))
            written.splits.append([split._replace(line=line) for split in splits])
            line += len(batch)
        return written

    def write_messages(
        self, messages: Iterable[Message | None], name: str, with_branches: bool
    ) -> _Written:
        """None stands for one that cannot be read. A message with a syntax is followed by its plain
        texts, which are what the models translate.
        """
        lines: list[str] = []

        def rows() -> Iterator[PairRow]:
            for whole in messages:
                if whole is None:
                    lines.append("")
                    yield PairRow("", "", CONTROL)
                    continue
                pairs = [(whole, whole.translation)]
                branches = branch_pairs(*pairs[0]) if with_branches else pairs
                for message, target in pairs if branches == pairs else pairs + branches:
                    lines.append(use_line(message))
                    yield PairRow(message.text, target)

        written = self.write(rows(), name, 0)
        return written._replace(uses=uses.written(lines, self.scratch) if any(lines) else None)

    def _split(self, data: bytes, name: str, suffix: str = "") -> Split:
        return write_split(files.join(self.scratch, uuid.uuid4().hex + suffix), data, name)

    @staticmethod
    def _record(row: PairRow, names: Sequence[str]) -> str:
        record: Any = row.record
        if record is None:
            record = {"row": row.source} if row.fault else {"source": row[0], "target": row[1]}
        elif isinstance(record, list):
            fields = enumerate(record + [""] * (len(names) - len(record)))
            record = {}
            for at, field in fields:
                name = names[at] if at < len(names) else ""
                if name or field:
                    record[name if name and name not in record else str(at + 1)] = field
        line = record if isinstance(record, str) else json.dumps(record, ensure_ascii=False)
        return damage.shown(line)


def scan_sides(
    engine: "Engine",
    source: Sequence[str],
    target: Sequence[str],
    encoding: str = "utf-8",
    damaged: bool = False,
) -> list[Text]:
    """A text and its translation. With `damaged`, bad bytes are marked and not refused."""
    sides = scan_parallel(engine, [source, target], encoding, raw=damaged)
    names = ({_real(split.name) for split in side.splits} for side in sides)
    if both := set.intersection(*names):
        raise UsageError(
            f"{min(both)} is given as both the source and the target. Give its translation as "
            "one of them. A file that holds both sides goes in --bitext."
        )
    return [damage.marked(engine, side, encoding) for side in sides] if damaged else sides


def scan_pairs(
    engine: "Engine",
    source: Sequence[str] = (),
    target: Sequence[str] = (),
    bitext: Sequence[str] = (),
    encoding: str = "utf-8",
    languages: Languages = (None, None),
    choice: Choice = Choice(),  # noqa: B008
    tagged: bool = True,
    for_cleaning: bool = False,
    with_records: bool = False,
) -> Bitext:
    """The two sides, whose lines keep the names and numbers that the user knows.

    The files give the languages that are None. Without `tagged`, inline codes become spaces.
    `for_cleaning` keeps the rows that `mtcore.corpus.damage` describes.
    """
    if not bitext:
        first, second = scan_sides(engine, source, target, encoding, for_cleaning)
        return Bitext(first, second, languages, Counter())
    urls = [url for given in bitext for url in _files(given)]
    bilingual = list(filter(reading.names_languages, urls))
    if bilingual and not all(languages):
        surveys = engine.gather(engine.bag(bilingual).map(reading.survey), "Finding languages")
        languages = settle(dict(zip(bilingual, surveys, strict=True)), languages)
    tasks: list[tuple[Any, ...]] = []
    has_records = False
    for kind, group in groupby(urls, _kind):
        if kind == "lines":
            text = scan(engine, list(group), encoding, damaged=for_cleaning, documents=True)
            for file in (damage.marked(engine, text, encoding) if for_cleaning else text).files():
                with reading.naming_formats():
                    reader = pair_lines(
                        file.splits[0].read().decode(), file.name, choice, languages
                    )
                table = reader if isinstance(reader, Delimited) else None
                has_records |= isinstance(reader, JsonLines) or bool(table and table.columns)
                # A quoted field may run over lines, so such a file is one task.
                is_whole = table and table.dialect.quoted
                shares = [file.splits] if is_whole else [[split] for split in file.splits]
                tasks += [(_split, splits, reader) for splits in shares]
                languages = reader.languages
        for url in group if kind != "lines" else []:
            if kind == "parquet":
                parquet, has_records = ParquetPairs.of(url, choice, languages), True
                tasks += [(_row_group, parquet, at) for at in range(parquet.groups)]
                languages = parquet.languages
            else:
                tasks.append(
                    (_cleaned, url) if kind == "cleaned" else (_convert, url, languages, tagged)
                )
    writer = _Writer(engine.scratch(), for_cleaning, with_records and has_records)
    written: list[_Written] = engine.gather(engine.bag(tasks).map(_run, writer), "Reading pairs")
    return _gathered(written, bitext, languages, writer)


def scan_messages(
    engine: "Engine",
    read: Callable[[Any, Counter[str]], Iterable[Message]],
    tasks: Sequence[tuple[str, Any]],
    languages: Languages,
    tagged: bool = True,
    for_cleaning: bool = False,
) -> Bitext:
    """Each task is a name and an item, whose approved messages `read(item, left_out)` gives."""
    writer = _Writer(engine.scratch(), for_cleaning, False)
    parts = engine.bag(tasks).map(_messages, writer, engine.share(read), tagged)
    names = [name for name, _ in tasks[:1]]
    return _gathered(engine.gather(parts, "Reading pairs"), names, languages, writer)


def _messages(
    task: tuple[str, Any], writer: _Writer, read: Callable[..., Iterable[Message]], tagged: bool
) -> _Written:
    left_out = Counter[str]()
    written = writer.write_messages(read(task[1], left_out), task[0], tagged)
    return written._replace(left_out=left_out)


def _gathered(
    written: Sequence[_Written], inputs: Sequence[str], languages: Languages, writer: _Writer
) -> Bitext:
    left_out = sum((part.left_out for part in written), Counter[str]())
    for name, own in groupby(written, lambda part: part.name):
        faults = [part.faults for part in own]
        for fault in _MARKS:
            rows = [row for each in faults for row in each.get(fault, [])]
            reading.count_faults(name, fault, rows, left_out)
    batches = [batch for part in written for batch in part.splits]
    first, second = (Text(batch[at] for batch in batches) for at in (0, 1))
    first, second = (
        side if writer.for_cleaning else of_sentences(side) for side in (first, second)
    )
    blanks = sum(len(rows) for part in written for rows in part.faults.values())
    if first.lines == blanks:
        raise reading.no_pairs(inputs, left_out)
    if left_out:
        logging.getLogger("mtflows").info("Left out on reading: %s.", reading.described(left_out))
    kept = [split for batch in batches for split in batch[2:]]
    return Bitext(first, second, languages, left_out, blanks, kept, _uses(written, writer.scratch))


def _uses(written: Sequence[_Written], scratch: str) -> Text | None:
    if not any(part.uses for part in written):
        return None
    return Text(
        split
        for part in written
        for lines in [sum(batch[0].lines for batch in part.splits)]
        for split in ([part.uses] if part.uses else uses.no_uses(lines, scratch))
    )


def _real(url: str) -> str:
    return os.path.realpath(url) if files.is_local(url) else url


def _files(url: str) -> list[str]:
    """A folder of lines is left whole, since `scan` knows which of its files are a run's own."""
    if is_output(url):
        return records.files_in(url) or [url]
    within = expand_inputs([url])
    return [url] if all(_kind(each) == "lines" for each in within) else within


def _kind(url: str) -> str:
    if is_output(url):
        return "cleaned" if Artifact.open(url, version=None).kind == "cleaned" else "lines"
    if reading.names_languages(url):
        return "messages"
    return "parquet" if records.is_parquet(url) else "lines"


def _run(task: tuple[Any, ...], writer: _Writer) -> _Written:
    return task[0](writer, *task[1:])


def _convert(writer: _Writer, url: str, languages: Languages, tagged: bool) -> _Written:
    left_out = Counter[str]()
    written = writer.write_messages(
        reading.entry_messages(url, languages, tagged, left_out), url, tagged
    )
    return written._replace(left_out=left_out)


def _cleaned(writer: _Writer, url: str) -> _Written:
    """The kept pairs exactly as they were given, which their TSV would only approach."""
    artifact = Artifact.open(url, version=None)
    source, target = (named_stream(artifact, side).splits for side in ("source", "target"))
    if writer.keeps_records:
        texts = (
            (from_line(line) for split in side for line in split.strings())
            for side in (source, target)
        )
        return writer.write(map(PairRow, *texts), url, 0)
    sides = (in_order(split._replace(name=url) for split in side) for side in (source, target))
    return _Written(url, [list(pair) for pair in zip(*sides, strict=True)], {}, Counter())


def _row_group(writer: _Writer, file: ParquetPairs, group: int) -> _Written:
    written, line = _Written(file.url, [], {}, Counter()), file.first_rows[group]
    errors = damage.ERRORS if writer.for_cleaning else "strict"
    for rows, table in file.batches(group, _SPLIT_PAIRS, errors):
        written.splits.extend(writer.write(rows, file.url, line, table=table).splits)
        line += len(rows)
    return written


def _split(writer: _Writer, splits: list[Split], reader: PairLines) -> _Written:
    name, start = splits[0].name, splits[0].line
    lines = (line for split in splits for line in split.strings())
    locate = None if writer.for_cleaning else lambda line: f"{name}, line {line + 1:,}"
    table = reader if isinstance(reader, Delimited) else None
    with reading.naming_formats():
        first = max(start, table.dialect.first if table else 0)
        return writer.write(
            reader.pairs(lines, locate, start),
            name,
            first,
            table.names if table else (),
            suffix=".jsonl" * isinstance(reader, JsonLines),
        )
