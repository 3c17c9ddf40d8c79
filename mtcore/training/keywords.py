"""`Translator.train`: the parameters of `train` as keywords, whose texts may be in memory."""

import codecs
import contextlib
import glob
import itertools
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from pydantic import BeforeValidator

from mtcore.corpus.oneline import to_line
from mtcore.inputs.sentences import each_sentence
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.parameters import listed
from mtcore.training.chain import train
from mtcore.training.parameters import TrainParameters
from storage.errors import UsageError
from storage.fs import files

Opened = TypeVar("Opened")

_TELLING_ITEMS = 100
_SIDES_OF = {
    "bitext": ("source", "target"),
    "background": ("background_source", "background_target"),
}


def train_by_keywords(
    open_system: Callable[[str], Opened], engine: Engine | None = None, **keywords: Any
) -> Opened:
    given = {name: _plain(value) for name, value in keywords.items() if value is not None}
    with contextlib.ExitStack() as cleanup:
        if "out" not in given:
            given["out"] = tempfile.mkdtemp(prefix="mtflows-system-")
            cleanup.callback(_remove_own, given["out"], os.getpid())
        opened = open_system(_train(given, engine))
        weakref.finalize(opened, cleanup.pop_all().close)
        return opened


def _train(given: dict[str, Any], engine: Engine | None) -> str:
    sentences = _take_sentences(given)
    # Until they are written, the sentences stand under their parameters' names.
    asked = TrainParameters.checked(given | {name: name for name in sentences})
    with contextlib.ExitStack() as stack:
        engine = engine or stack.enter_context(Engine.of(asked))
        stack.enter_context(engine.new_run())
        stack.enter_context(engine.output(asked.out))
        folder = engine.scratch()
        for name, lines in sentences.items():
            setattr(asked, name, [files.join(folder, name)])
            files.write_pieces(files.join(folder, name), _encoded(name, lines, asked.encoding))
        train(engine, asked)
    return asked.out


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _take_sentences(given: dict[str, Any]) -> dict[str, Iterable[Any]]:
    """Moves the texts that are sentences out of `given`, and leaves lists of paths there."""
    sentences: dict[str, Iterable[Any]] = {}
    for name, field in TrainParameters.model_fields.items():
        value = given.get(name)
        is_text = BeforeValidator(listed) in field.metadata
        if is_text and isinstance(value, Iterable) and not isinstance(value, str | bytes):
            items = each_sentence(given.pop(name))
            first = list(itertools.islice(items, _TELLING_ITEMS))
            # One wrong path among others is an error to report, not a sentence to train on.
            if 2 * sum(map(_is_path, first)) >= len(first):
                given[name] = [_plain(item) for item in (*first, *items)]
            elif name in _SIDES_OF and isinstance(first[0], tuple | list):
                sentences |= _sides(name, [*first, *items], given)
            else:
                sentences[name] = itertools.chain(first, items)
    return sentences


def _is_path(item: Any) -> bool:
    if not isinstance(item, str) or not item.strip(" .*?/~") or "\0" in item:
        return isinstance(item, os.PathLike)
    if not files.is_local(item):
        return len(item.split()) == 1
    return os.path.exists(path := files.absolute(item)) or any(glob.iglob(path))


def _sides(name: str, pairs: list[Any], given: dict[str, Any]) -> dict[str, Iterable[Any]]:
    source, target = _SIDES_OF[name]
    if given.keys() & {source, target} or any(len(pair) != 2 for pair in pairs):
        raise UsageError(
            f"Give {name} as (source, target) pairs, and no {source} or {target} with it."
        )
    # `_encoded` drops one line feed, as from a file's line. A pair's own is part of it.
    return {
        key: [f"{text}\n" if isinstance(text, str) else text for text in side]
        for key, side in zip((source, target), zip(*pairs, strict=True), strict=True)
    }


def _encoded(name: str, sentences: Iterable[Any], encoding: str) -> Iterator[bytes]:
    """A sentence may end with a line break, as the lines of a file do, and may hold some."""
    encode = codecs.getincrementalencoder(encoding)().encode
    for number, sentence in enumerate(sentences, 1):
        if not isinstance(sentence, str):
            raise TypeError(f"Item {number:,} of {name} is {sentence!r}, not a string.")
        try:
            yield encode(to_line(re.sub(r"\r?\n\Z", "", sentence)) + "\n")
        except UnicodeEncodeError as error:
            raise UsageError(f"Item {number:,} of {name} is not {encoding}: {error}.") from None


def _remove_own(folder: str, owner: int) -> None:
    """A forked child inherits the finalizer, but not the folder."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
