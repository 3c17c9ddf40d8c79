"""Translate many documents, a task for each. Their translations lie in the output folder itself.

The artifact records what each was made from, so that the next run can skip it.
"""

import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import xxhash

from mtcore.formats.table import THAT_WORK, is_document
from mtcore.formats.translating import read_file, translate_document
from mtcore.inputs.inputs import expand_inputs, file_name, is_output
from mtcore.mapreduce.engine import Engine
from mtcore.translator.translator import Translator
from storage.artifacts import folders
from storage.artifacts.artifact import DATA_FOLDER, Artifact, Draft
from storage.artifacts.manifest import fingerprint
from storage.artifacts.output import whole_builds
from storage.errors import InputError, UsageError
from storage.fs import files

KIND = "documents"
VERSION = 1
REVISION = 1

# Readers of corpora skip names that start with _, so reviewed translations can be trained on.
_RECORDS = "_files.json"
_EDITED = "_edited"
_OWN_NAMES = re.compile(rf"{_EDITED}|_manifest-\d+\.json|{DATA_FOLDER.pattern}")


class Outcome(NamedTuple):
    """`made_from` covers a file's bytes and all that translated it. `written` hashes the result."""

    name: str
    status: Literal["translated", "unchanged", "failed", "skipped"]
    detail: str
    made_from: str = ""
    written: str = ""


class _Task(NamedTuple):
    url: str
    name: str
    before: Outcome | None


def translate_folder(
    engine: Engine, translator: Translator, inputs: Sequence[str], out: str, encoding: str
) -> Artifact:
    """A file that cannot be translated stops no other. `outcomes` tells how each one fared."""
    documents, others = _named_documents(inputs, out)

    def build(draft: Draft) -> None:
        before = _earlier_outcomes(out)
        tasks = [_Task(url, name, before.get(name)) for name, url in documents.items()]
        done = engine.bag(tasks).map(_translate, engine.share(translator), out, encoding)
        found = engine.gather(done, "Translating")
        for name in before.keys() - {each.name for each in found if each.written}:
            # The translation of a file that is gone or broken is stale, but a person's work stays.
            url = files.join(out, name)
            if files.exists(url) and _hash(files.read_bytes(url)) == before[name].written:
                files.remove(url)
        found += [Outcome(name, "skipped", "not a document") for name in others]
        files.write_bytes(draft.data(_RECORDS), json.dumps([e._asdict() for e in found]).encode())
        draft.statistics |= Counter(each.status for each in found)

    # Files are skipped one by one, so the stage as a whole always runs.
    return engine.stage(
        "documents",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"encoding": encoding},
        inputs=[uuid.uuid4().hex],
        build=build,
    )


def outcomes(artifact: Artifact) -> list[Outcome]:
    return [Outcome(**each) for each in json.loads(files.read_bytes(artifact.data(_RECORDS)))]


def _lines(artifact: Artifact) -> Iterator[bytes]:
    for outcome in outcomes(artifact):
        fields = (re.sub(r"\s", " ", field) for field in outcome[:3])
        yield ("\t".join(fields) + "\n").encode(errors="surrogateescape")


EXPORTS = {"tsv": _lines}


def _earlier_outcomes(out: str) -> dict[str, Outcome]:
    newest = next(iter(whole_builds(out).items()), None)
    try:
        return {each.name: each for each in outcomes(Artifact(out, *newest))} if newest else {}
    except (FileNotFoundError, ValueError):
        return {}


def _translate(task: _Task, translator: Translator, out: str, encoding: str) -> Outcome:
    url, before = files.join(out, task.name), task.before
    try:
        file = read_file(task.url, encoding)
        made_from = fingerprint(REVISION, _hash(file.data), translator.fingerprint, encoding)
        if before and before.made_from == made_from and files.exists(url):
            return before._replace(status="unchanged")
        data, done = translate_document(file, translator.answer, translator.languages)
    except InputError as error:
        return Outcome(task.name, "failed", str(error))
    detail = str(done)
    old = files.read_bytes(url) if files.exists(url) else data
    if old != data and not (before and before.written == _hash(old)):
        copy = files.join(_EDITED, _hash(old)[:8], task.name)
        files.write_bytes(files.join(out, copy), old, durable=True)
        detail += f"; the edited translation is now {copy}"
    files.write_pieces(url, [data])
    return Outcome(task.name, "translated", detail, made_from, _hash(files.read_bytes(url)))


def _hash(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def _named_documents(inputs: Sequence[str], out: str) -> tuple[dict[str, str], list[str]]:
    """Each document's URL by its name in the output, and the names of a folder's other files."""
    documents: dict[str, str] = {}
    others = []
    for given in inputs:
        if folders.is_within(given, out):
            raise UsageError(f"--input {given} lies in --out. Choose another folder for --out.")
        for name, url in _files(given):
            if url != given and not is_document(url):
                others.append(name)
            elif documents.setdefault(name, url) != url:
                raise UsageError(
                    f"{documents[name]} and {url} would both be written to {name}. "
                    "Give a folder that holds them both, or translate them in two runs."
                )
    if not documents:
        raise InputError(f"{', '.join(inputs)} holds no document. {THAT_WORK}")
    return documents, others


def _files(given: str) -> Iterator[tuple[str, str]]:
    """A name is the path below the folder, or below the part of a pattern that has no wildcard."""
    if not files.is_web(given) and files.children(given):
        yield from _below(given, "", set())
        return
    root = re.split(r"[*?[{]", given)[0].rpartition("/")[0] + "/"
    for url in expand_inputs([given]):
        yield file_name(url) if url == given else url.removeprefix(root), url


def _below(folder: str, prefix: str, above: set[str]) -> Iterator[tuple[str, str]]:
    """Unlike a corpus, a site has files such as _index.md and _locales/, so those count."""
    is_ours = is_output(folder)
    for name, is_folder in sorted(files.children(folder).items()):
        if is_ours and _OWN_NAMES.fullmatch(name):
            continue
        url = files.join(folder, name)
        is_link = files.is_local(url) and os.path.islink(url)
        if name.startswith(".") or (is_link and os.path.realpath(url) in above):
            continue
        if not (is_folder or (is_link and os.path.isdir(url))):
            yield prefix + name, url
        elif not is_output(url):
            yield from _below(url, f"{prefix}{name}/", above | {os.path.realpath(folder)})
