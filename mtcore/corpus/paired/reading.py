"""Pair the files of two folders, then their messages by key and their sentences by alignment."""

import itertools
import logging
import os
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from mtcore.corpus.paired.beads import Model
from mtcore.corpus.paired.sentences import NO_PARTNER, Map, Pages, learn_alignment, sentence_pairs
from mtcore.formats.document import Document
from mtcore.formats.entries import FUZZY, Foreign
from mtcore.formats.folders import named_files
from mtcore.formats.inline import TAG
from mtcore.formats.languages import Languages
from mtcore.formats.naming import language_places
from mtcore.formats.pairs import Pairs, no_pairs
from mtcore.formats.table import THAT_WORK, format_of, is_document
from mtcore.formats.translating import open_document, read_file
from mtcore.text.message import Message
from storage.errors import InputError, UsageError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.corpus.bitext import Bitext
    from mtcore.mapreduce.engine import Engine

_FILES_A_TASK = 16

log = logging.getLogger("mtflows")


class FilePair(NamedTuple):
    source: str
    target: str
    is_named: bool  # by the user, and not just found in a folder

    @property
    def is_pages(self) -> bool:
        return all(form and form.kind == "page" for form in map(format_of, self[:2]))


class Reader(NamedTuple):
    """All that a task needs to give the pairs of some files."""

    languages: Languages
    encoding: str
    model: Model | None
    tagged: bool = True

    def messages(self, pairs: Sequence[FilePair], left_out: Counter[str]) -> Iterator[Message]:
        for pair in pairs:
            try:
                found = self._messages(pair, left_out)
                yield from found if self.tagged else map(_untagged, found)
            except Foreign:
                if pair.is_named:
                    raise

    def _messages(self, pair: FilePair, left_out: Counter[str]) -> Iterator[Message]:
        if pair.is_pages:
            assert self.model
            return sentence_pairs(_pages(self.encoding, pair), self.model, left_out)
        source, target = (read_file(url, self.encoding) for url in pair[:2])
        return approved(open_document(source, self.languages, target), left_out)


def _untagged(message: Message) -> Message:
    text, translation = (TAG.sub(" ", own) for own in (message.text, message.translation))
    return message._replace(text=text, translation=translation)


def approved(document: Document, left_out: Counter[str]) -> Iterator[Message]:
    for unit in document.units:
        if unit.is_copied or unit.message.state == "locked" or not unit.message.text.strip():
            continue
        if unit.message.state == "approved":
            yield unit.message
        else:
            left_out[FUZZY if unit.message.state == "draft" else NO_PARTNER] += 1


def _pages(encoding: str, pair: FilePair) -> Pages:
    source, target = (open_document(read_file(url, encoding)) for url in pair[:2])
    return source, target


def in_this_process(
    function: Callable[[Any, Any], Any], items: Sequence[Any], shared: Any, label: str
) -> list[Any]:
    return [function(item, shared) for item in items]


def on_cluster(engine: "Engine") -> Map:
    def run(
        function: Callable[[Any, Any], Any], items: Sequence[Any], shared: Any, label: str
    ) -> list[Any]:
        return engine.gather(engine.bag(items).map(function, engine.share(shared)), label)

    return run


def _plan(
    run: Map, sources: Sequence[str], targets: Sequence[str], languages: Languages, encoding: str
) -> tuple[list[Sequence[FilePair]], Reader]:
    """The files of each task. The names of the files give the languages that are None."""
    pairs = pair_files(sources, targets)
    named = _named_languages(pairs[0])
    languages = languages[0] or named[0], languages[1] or named[1]
    pages = [pair for pair in pairs if pair.is_pages]
    model = learn_alignment(run, pages, partial(_pages, encoding)) if pages else None
    size = min(1 + len(pairs) // _FILES_A_TASK, _FILES_A_TASK)
    tasks: list[Sequence[FilePair]] = [pairs[at : at + size] for at in range(0, len(pairs), size)]
    return tasks, Reader(languages, encoding, model)


def read_file_pairs(
    sources: Sequence[str],
    targets: Sequence[str],
    languages: Languages,
    encoding: str,
    tagged: bool = True,
) -> Pairs:
    """All pairs, read in this process. Without `tagged`, inline codes become spaces."""
    tasks, reader = _plan(in_this_process, sources, targets, languages, encoding)
    reader, left_out = reader._replace(tagged=tagged), Counter[str]()
    messages = [message for task in tasks for message in reader.messages(task, left_out)]
    if not messages:
        raise no_pairs([*sources, *targets], left_out)
    return Pairs(messages, reader.languages, left_out)


def scan_file_pairs(
    engine: "Engine",
    sources: Sequence[str],
    targets: Sequence[str],
    languages: Languages,
    encoding: str,
    tagged: bool = True,
    for_cleaning: bool = False,
) -> "Bitext":
    """The same as a map on the cluster."""
    from mtcore.corpus.bitext import scan_messages

    tasks, reader = _plan(on_cluster(engine), sources, targets, languages, encoding)
    named = [(f"{', '.join(sources)} with {', '.join(targets)}", task) for task in tasks]
    read = reader._replace(tagged=tagged).messages
    return scan_messages(engine, read, named, reader.languages, tagged, for_cleaning)


def pair_files(sources: Sequence[str], targets: Sequence[str]) -> list[FilePair]:
    """Each of `sources` goes with the one of `targets` in its place. Within two folders, files
    pair by their paths, which may differ in a language's tag.
    """
    listed = [list(map(_documents, side)) for side in (sources, targets)]
    if len(sources) != len(targets):
        listed = [[dict(ChainMap(*side))] for side in listed]
    pairs, alone = list[FilePair](), list[str]()
    for ours, theirs in zip(*listed, strict=True):
        found = [(*ours.values(), *theirs.values())]
        if len(ours) + len(theirs) > 2 or not {*found[0]} <= {*sources, *targets}:
            found = _by_name(ours, theirs)
            alone += sorted({*ours.values(), *theirs.values()} - {*itertools.chain(*found)})
        pairs += [FilePair(source, target, source in sources) for source, target in found]
    if not pairs:
        raise InputError(
            f"No file of {', '.join(sources)} has a partner in {', '.join(targets)}. A file and "
            "its translation need the same path below their folders, but for a language's tag."
        )
    for pair in pairs:
        _check(pair)
    if alone:
        log.warning("%s file(s) with no partner are left out, such as %s.", len(alone), alone[0])
    return pairs


def _documents(given: str) -> dict[str, str]:
    found = {name: url for name, url in named_files(given) if url == given or is_document(url)}
    if not found:
        raise InputError(f"{given} holds no document. {THAT_WORK}")
    return found


def _by_name(sources: dict[str, str], targets: dict[str, str]) -> list[tuple[str, ...]]:
    """A folder of translations may lie within that of their sources, as docs/de does in docs."""
    theirs = set(targets.values())
    if theirs < set(sources.values()):
        sources = {name: url for name, url in sources.items() if url not in theirs}
    pairs = {name: targets[name] for name in sources if name in targets}
    by_stem: dict[str, list[str]] = {}
    for name in sorted(targets.keys() - pairs.keys()):
        for stem in _stems(name):
            by_stem.setdefault(stem, []).append(targets[name])
    for name in sources.keys() - pairs.keys():
        if len(found := {url for stem in _stems(name) for url in by_stem.get(stem, [])}) == 1:
            pairs[name] = found.pop()
    return [(sources[name], pairs[name]) for name in sorted(pairs)]


def _stems(name: str) -> list[str]:
    return [name, *(place.bare for place in language_places(name))]


def _check(pair: FilePair) -> None:
    source, target = (os.path.realpath(url) if files.is_local(url) else url for url in pair[:2])
    if source == target:
        raise UsageError(
            f"{pair.source} is among both --source-files and --target-files. Give its translation "
            "as one of them. A file that holds both languages goes in --bitext."
        )
    forms = format_of(pair.source), format_of(pair.target)
    if all(forms) and forms[0] != forms[1] and not pair.is_pages:
        raise UsageError(
            f"{pair.source} and {pair.target} differ in their format, so their keys cannot be "
            "paired. Give two files of one format."
        )


def _named_languages(pair: FilePair) -> Languages:
    """The tags in which the two paths differ, such as those of locales/en and locales/de."""
    ours, theirs = (language_places(url) for url in pair[:2])
    for place in theirs:
        for own in ours:
            if (own.before, own.after) == (place.before, place.after):
                return own.tag, place.tag
    return None, next((place.tag for place in theirs if place.bare == pair.source), None)
