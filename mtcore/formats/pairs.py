"""Pairs from files of any format, read in this process."""

import contextlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from mtcore.formats.entries import CONTROL, EMPTY, MESSAGE_IDS, Broken, Entry
from mtcore.formats.filling import described
from mtcore.formats.inline import Numbers, Part, Tagged, plain
from mtcore.formats.languages import Census, Languages, census_of, direction, settle, sides
from mtcore.formats.table import WITH_PAIRS, format_of
from mtcore.formats.tables.pairs import Choice, PairRow, ParquetPairs, pair_lines
from mtcore.formats.tables.records import is_parquet
from mtcore.inputs.inputs import expand_inputs
from mtcore.inputs.lines import MAX_SENTENCE_BYTES, READ_BYTES, line_too_long, whole_lines
from mtcore.inputs.opening import open_input
from mtcore.text.message import Message
from storage.errors import InputError

Pair = tuple[str, str]

_FORMATS = f"{WITH_PAIRS}, CSV, TSV, JSONL, Parquet or 'source ||| target' lines"

log = logging.getLogger("mtflows")


class Pairs(NamedTuple):
    """Each message has its translation. `left_out` counts entries by reason, such as "fuzzy"."""

    messages: list[Message]
    languages: Languages
    left_out: Counter[str]

    @property
    def pairs(self) -> list[Pair]:
        return [(message.text, message.translation) for message in self.messages]


def read_pairs(
    inputs: Sequence[str],
    languages: Languages = (None, None),
    encoding: str = "utf-8",
    choice: Choice = Choice(),  # noqa: B008
    tagged: bool = True,
) -> Pairs:
    """The pairs of files, folders and globs, in order. Without `tagged`, codes become spaces."""
    urls = expand_inputs(inputs)
    bilingual = list(filter(names_languages, urls))
    if not all(languages):
        languages = settle({url: survey(url) for url in bilingual}, languages)
    found = Pairs([], languages, Counter())
    for url in urls:
        if url in bilingual:
            messages = entry_messages(url, languages, tagged, found.left_out)
        else:
            rows, languages = _table_rows(url, encoding, choice, languages)
            for fault in dict.fromkeys(row.fault for row in rows if row.fault):
                at_fault = [at for at, row in enumerate(rows) if row.fault == fault]
                count_faults(url, fault, at_fault, found.left_out)
            pairs = (row[:2] for row in rows if not row.fault)
            messages = (Message(text, translation=own, state="approved") for text, own in pairs)
        for message in filter(None, messages):
            if max(len(message.text), len(message.translation)) > MAX_SENTENCE_BYTES:
                place = f"In {url}, the pair that starts with {message.text[:40]!r}"
                raise line_too_long(place, MAX_SENTENCE_BYTES)
            if message.text.strip() and message.translation.strip():
                found.messages.append(message)
            elif url in bilingual or message.text or message.translation:
                found.left_out[EMPTY] += 1
    if not found.messages:
        raise no_pairs(inputs, found.left_out)
    return found._replace(languages=languages)


def names_languages(url: str) -> bool:
    """Whether a file is a memory or a catalogue, and not lines of text."""
    found = format_of(url)
    return found is not None and found.kind in ("memory", "bilingual")


def is_one_language(url: str, encoding: str) -> bool:
    """Whether a file is plain lines, with nothing that parts a source from a target."""
    if names_languages(url) or is_parquet(url):
        return False
    with open_input(url) as file:
        start = next(whole_lines(lambda: file.read(READ_BYTES), url, encoding), b"").decode()
    try:
        pair_lines(start, url, Choice(), (None, None))
    except InputError as error:
        return isinstance(error, Broken)
    return False


def survey(url: str) -> Census:
    with _entries(url) as entries:
        return census_of(entries)


def entry_messages(
    url: str, languages: Languages, tagged: bool, left_out: Counter[str]
) -> Iterator[Message | None]:
    """A memory's or a catalogue's pairs. None keeps the place of one that cannot be read."""
    kinds: set[tuple[str | None, ...]] = set()
    has_languages = False
    with _entries(url) as entries:
        for entry in entries:
            kinds.add(entry.languages)
            chosen = sides(entry.languages, languages)
            has_languages |= None not in chosen
            if entry.left_out:
                left_out[entry.left_out] += 1
                continue
            source, target = [() if at is None else entry.texts[at] for at in chosen]
            if any(at in entry.unreadable for at in chosen):
                left_out[CONTROL] += 1
                yield None
            else:
                text, own = _pair(source, target, tagged)
                yield Message(text, entry.key, entry.context, entry.plural, (), own, "approved")
    if kinds and not has_languages:
        raise _other_languages(url, kinds, languages)


def _pair(source: Sequence[Part], target: Sequence[Part], tagged: bool) -> Pair:
    if all(isinstance(part, str) for part in chain(source, target)) or not tagged:
        return plain(source), plain(target)
    numbers: Numbers = {}
    return Tagged(source, numbers).text, Tagged(target, numbers).text


def _other_languages(url: str, kinds: set[tuple[str | None, ...]], wanted: Languages) -> InputError:
    found = sorted({tag for tags in kinds for tag in tags if tag and tag != MESSAGE_IDS})
    return InputError(
        f"{url} has no translation {direction(wanted) or 'between two languages'}. "
        + (f"Its languages are: {', '.join(found)}. " if found else "It names no language. ")
        + "Leave the file out, or check the languages."
    )


@contextlib.contextmanager
def _entries(url: str) -> Iterator[Iterator[Entry]]:
    found = format_of(url)
    assert found
    with naming_formats(), open_input(url) as file:
        yield found.module.entries(iter(lambda: file.read(READ_BYTES), b""), url)


@contextlib.contextmanager
def naming_formats() -> Iterator[None]:
    try:
        yield
    except Broken as error:
        raise InputError(f"{error} Pairs can be read from {_FORMATS}.") from None


def _table_rows(
    url: str, encoding: str, choice: Choice, languages: Languages
) -> tuple[list[PairRow], Languages]:
    if is_parquet(url):
        table = ParquetPairs.of(url, choice, languages)
        batches = (batch for at in range(table.groups) for batch, _ in table.batches(at, 1 << 16))
        return list(chain.from_iterable(batches)), table.languages
    with naming_formats(), open_input(url) as file:
        text = b"".join(whole_lines(lambda: file.read(READ_BYTES), url, encoding)).decode()
        reader = pair_lines(text, url, choice, languages)
        rows = reader.pairs(text.split("\n"), lambda line: f"{url}, line {line + 1:,}", 0)
        return list(rows), reader.languages


def count_faults(name: str, fault: str, rows: Sequence[int], left_out: Counter[str]) -> None:
    if rows:
        left_out[fault] += len(rows)
        count, first = f"{len(rows):,}", f"{rows[0] + 1:,}"
        log.warning(
            "%s: %s row(s) %s are left out. The first is row %s.", name, count, fault, first
        )


def no_pairs(inputs: Iterable[str], left_out: Counter[str]) -> InputError:
    remedy = f"Left out: {described(left_out)}" if left_out else "Check the path"
    return InputError(f"{', '.join(inputs)} holds no sentence pairs. {remedy}.")
