"""Translate many documents, a task for each. Their translations lie in the output folder itself."""

import os
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import xxhash

from mtcore.formats.document import Document, File
from mtcore.formats.entries import Foreign
from mtcore.formats.filling import Filled, fill, is_unfinished
from mtcore.formats.folders import EDITED
from mtcore.formats.table import format_of
from mtcore.formats.translating import open_document, read_file
from mtcore.mapreduce.engine import Engine
from mtcore.projects.outcomes import JOURNAL, KIND, VERSION, Outcome, earlier_outcomes, note, store
from mtcore.projects.sources import named_documents
from mtcore.text.message import Message
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.folders import is_within
from storage.artifacts.manifest import fingerprint
from storage.errors import InputError, redact
from storage.fs import files

REVISION = 3


class _Run(NamedTuple):
    """`inputs` are the real paths of the local sources, and of the folders that hold them."""

    translator: Translator
    out: str
    encoding: str
    min_confidence: float
    inputs: frozenset[str]

    def leads_into_input(self, name: str) -> bool:
        if not files.is_local(self.out):
            return False
        real = os.path.realpath(files.join(self.out, name))
        if is_within(real, os.path.realpath(self.out)):
            return real in self.inputs
        return any(is_within(real, path) for path in self.inputs)


class _Task(NamedTuple):
    url: str
    name: str
    earlier: Sequence[Outcome]


class _Found(NamedTuple):
    """The file at a translation's place. It `is_own` if it is as the run `before` wrote it."""

    stored: bytes | None
    before: Outcome | None
    is_own: bool


def translate_folder(
    engine: Engine,
    translator: Translator,
    inputs: Sequence[str],
    out: str,
    encoding: str,
    min_confidence: float = 0,
) -> Artifact:
    """A file that cannot be translated stops no other. `outcomes` tells how each one fared."""
    given, others = named_documents(inputs, out)

    def build(draft: Draft) -> None:
        earlier = earlier_outcomes(out)
        documents = _named_as_before(given, earlier)
        sources = [
            *documents.items(),
            *((x.name, x.source) for own in earlier.values() for x in own),
        ]
        places = {x for name, url in sources if url for x in (url, _root(name, url))}
        real = frozenset(os.path.realpath(place) for place in places if files.is_local(place))
        run = _Run(translator, out, encoding, min_confidence, real)
        tasks = [_Task(url, name, earlier.get(name, ())) for name, url in documents.items()]
        found = engine.gather(engine.bag(tasks).map(_translate, engine.share(run)), "Translating")
        # A run on single files says nothing of the others.
        is_whole = not set(inputs) <= set(given.values())
        found += [
            _left_over(run, own, is_whole) for x, own in earlier.items() if x not in documents
        ]
        found += [Outcome(name, "skipped", "not a document") for name in others]
        store(draft, found)
        draft.statistics |= Counter(each.status for each in found)
        written = sorted((each.name, each.written) for each in found if each.written)
        draft.statistics["contents"] = fingerprint(written)

    with engine.output(out):
        # Files are skipped one by one, so the stage as a whole always runs.
        artifact = engine.stage(
            "documents",
            out,
            kind=KIND,
            version=VERSION,
            parameters={"encoding": encoding, "min_confidence": min_confidence},
            inputs=[uuid.uuid4().hex],
            build=build,
        )
        files.remove(files.join(out, JOURNAL))
    return artifact


def _root(name: str, url: str) -> str:
    return url.removesuffix(f"/{name}")


def _named_as_before(
    documents: dict[str, str], earlier: Mapping[str, list[Outcome]]
) -> dict[str, str]:
    """A run on a part of an earlier input gives no file a second name, nor the name of another."""
    sources = {name: own[0].source for name, own in earlier.items() if own[0].source}
    names, renamed = {url: name for name, url in sources.items()}, {}
    for name, url in documents.items():
        source = redact(url)
        root = _root(name, sources[name]) if name in sources else None
        if len(names.get(source, "")) > len(name):
            name = names[source]
        elif root and source != root and is_within(source, root):
            name = source.removeprefix(f"{root}/")
        renamed[name] = url
    return renamed if len(renamed) == len(documents) else documents


def _found(url: str, earlier: Sequence[Outcome]) -> _Found:
    stored = files.read_bytes(url) if files.exists(url) else None
    hashes = set() if stored is None else {_hash(stored), _hash(_unpacked(url, stored))}
    own = [each for each in earlier if each.written in hashes]
    return _Found(stored, next(reversed(own or earlier), None), bool(own))


def _unpacked(url: str, stored: bytes) -> bytes:
    try:
        return read_file(url).data
    except InputError:
        return stored


def _left_over(run: _Run, earlier: Sequence[Outcome], may_remove: bool) -> Outcome:
    """For a translation whose source is not among this run's inputs."""
    name, url = earlier[0].name, files.join(run.out, earlier[0].name)
    stored, before, is_own = _found(url, earlier)
    assert before
    if not (may_remove and before.has_lost_its_source(run.out)):
        return before._replace(status="kept", detail="kept, since it is not in this run's input")
    if stored is not None and (not is_own or before.is_shared or run.leads_into_input(name)):
        return before._replace(
            status="kept", detail="kept for its edits, though its source is gone"
        )
    files.remove(url)
    return Outcome(name, "removed", "removed, since its source is gone")


def _translate(task: _Task, run: _Run) -> Outcome:
    url = files.join(run.out, task.name)
    before, origin, out = next(iter(task.earlier), None), redact(task.url), redact(run.out)
    try:
        if run.leads_into_input(task.name) or run.leads_into_input(EDITED):
            raise InputError(
                f"A link leads from {url} into the input, so writing there would replace a source. "
                "Remove the link."
            )
        found, source = _found(url, task.earlier), read_file(task.url, run.encoding)
        before, settings = found.before, (run.encoding, run.min_confidence)
        made_from = fingerprint(REVISION, _hash(source.data), run.translator.fingerprint, *settings)
        # After a kill, a translation may have been noted but never written.
        is_there = found.is_own or (
            found.stored is not None and before and before.status != "noted"
        )
        if before and before.made_from == made_from and is_there:
            detail = before.detail if before.status in ("translated", "unchanged") else ""
            return before._replace(status="unchanged", detail=detail, source=origin, out=out)
        outcome, data = _translated(run, source, task, found)
    except InputError as error:
        left = before or Outcome(task.name, "failed", "")
        return left._replace(
            status="skipped" if isinstance(error, Foreign) else "failed", detail=str(error)
        )
    outcome = outcome._replace(made_from=made_from, source=origin, out=out)
    old, is_merged = found.stored, outcome.own_messages is not None
    if old is not None and not (found.is_own or is_merged or _unpacked(url, old) == data):
        copy = files.join(EDITED, _hash(old)[:8], task.name)
        files.write_bytes(files.join(run.out, copy), old, durable=True)
        outcome = outcome._replace(detail=f"{outcome.detail}; the edited translation is now {copy}")
    note(run.out, outcome._replace(status="noted"))
    files.write_pieces(url, [data])
    return outcome


def _translated(run: _Run, source: File, task: _Task, found: _Found) -> tuple[Outcome, bytes]:
    """In a file of messages, a person's translations stay and the system's are made again."""
    url, languages, form = (
        files.join(run.out, task.name),
        run.translator.languages,
        format_of(source.name),
    )
    has_messages = form is not None and form.kind != "page"
    is_all_own = found.is_own and found.before is not None and not found.before.is_shared
    is_shared = has_messages and bool(found.stored) and not is_all_own
    document = open_document(source, languages, read_file(url) if is_shared else None)
    if is_shared:
        document = _cleared(document, {x for each in task.earlier for x in each.own_messages or ()})
    wanted = _is_missing if is_shared else is_unfinished
    filled = fill(document, run.translator.answer, run.min_confidence, wanted)
    data = document.write(filled.answers)
    outcome = Outcome(
        task.name, "translated", str(filled), written=_hash(data), counts=_counts(filled)
    )
    if has_messages:
        theirs = {_message_hash(each) for each in document.messages if not wanted(each)}
        written = open_document(source, languages, File(url, data)).messages
        own = {_message_hash(each) for each in written if each.translation} - theirs
        outcome = outcome._replace(own_messages=sorted(own), is_shared=is_shared)
    return outcome, data


def _is_missing(message: Message) -> bool:
    return message.state == "missing"


def _cleared(document: Document, hashes: set[str]) -> Document:
    """With the translations of these hashes counted as missing."""
    units = [
        unit._replace(message=unit.message._replace(translation="", state="missing"))
        if _message_hash(unit.message) in hashes
        else unit
        for unit in document.units
    ]
    return document._replace(units=units)


def _counts(filled: Filled) -> dict[str, Mapping[str, int]]:
    return {"Origins": filled.origins, "Flags": filled.flags, "Left for a person": filled.reasons}


def _message_hash(message: Message) -> str:
    parts = message.key, message.context, message.plural, message.state, message.translation
    return _hash("\0".join(parts).encode(errors="surrogatepass"))[:16]


def _hash(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)
