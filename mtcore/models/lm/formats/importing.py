"""Reads an ARPA file, or one of KenLM's tries, into a stored model."""

import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from mtcore.corpus.text import Text, TextBlock, scan
from mtcore.corpus.vocabulary import split_tokens
from mtcore.inputs.inputs import expand_inputs
from mtcore.inputs.opening import open_input
from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.binary.layout import MAGIC
from mtcore.models.lm.binary.listing import check_listable, list_ngrams
from mtcore.models.lm.binary.model import KEPT_FILE, KEPT_KIND, KEPT_VERSION, BinaryModel
from mtcore.models.lm.formats.arpa_lines import ENTRY, classify_lines, take_weights
from mtcore.models.lm.formats.arpa_sections import Section, find_sections, outline
from mtcore.models.lm.mix.assembly import Joined, assemble, sorted_run
from mtcore.models.lm.mix.mixture import ABSENT
from mtcore.models.lm.settings import Units
from mtcore.models.lm.store.entries import rows_tree
from mtcore.models.lm.store.keys import pack_ngrams
from mtcore.models.lm.store.model import KIND, PLAIN_VERSION
from mtcore.models.lm.store.tree import BEGIN, END, LOG_ZERO, UNKNOWN, Tree
from mtcore.models.lm.store.words import MARKERS, UPPER_UNKNOWN, Words
from mtcore.models.lm.store.writing import Destination, finish_model
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows, concatenate, take
from storage.errors import InputError
from storage.fs import files

MISSING_LOG10 = -100.0  # what KenLM gives <unk> when a file lacks it
_LARGEST_WEIGHT = 1000.0
_MOST_BLOCK_BYTES = 16 << 20
_MEMORY_PER_BYTE = 48
_BYTES_PER_ENTRY = 32
_OTHER_FORMATS = {
    b"SRILM_BINARY_NGRAM": "SRILM's binary format",
    b"blmt": "IRSTLM's binary format",
    b"Qblmt": "IRSTLM's binary format",
    b"iARPA": "IRSTLM's intermediate format",
    b"qARPA": "IRSTLM's quantized format",
}

log = logging.getLogger("mtflows")


class ModelFile(Protocol):
    """It can be pickled. `name` is what its user calls it."""

    url: str
    name: str
    units: Units

    @property
    def fingerprint(self) -> str: ...

    @property
    def binary(self) -> BinaryModel: ...


class _Entries(NamedTuple):
    rows: np.ndarray  # each entry's line in its block
    words: Ragged  # `order` for each entry
    weights: np.ndarray  # float32 (entries, 2): probability and backoff


def import_file(engine: Engine, file: ModelFile, out: str, encoding: str = "utf-8") -> Artifact:
    """A binary file whose n-grams cannot be listed is kept as it is, for scoring."""
    if not _is_binary(file) or (file.binary.layout.is_trie and file.binary.layout.has_words):
        return import_ngrams(engine, file, out, encoding)

    def build(draft: Draft) -> None:
        files.write_pieces(draft.data(KEPT_FILE), [file.binary.data])
        draft.statistics["ngrams"] = file.binary.ngrams

    return _stage(engine, file, out, "binary", file.fingerprint, build, KEPT_KIND, KEPT_VERSION)


def import_ngrams(
    engine: Engine, file: ModelFile, out: str, encoding: str = "utf-8", longest: int | None = None
) -> Artifact:
    """N-grams of more than `longest` words are left out."""
    if _is_binary(file):
        return _import_trie(engine, file, out, longest)
    return _import_arpa(engine, file, out, encoding, longest)


def _is_binary(file: ModelFile) -> bool:
    """Refuses the formats of other toolkits by name."""
    for name in expand_inputs([file.url])[:1]:
        with open_input(name) as opened:
            start = opened.read(64).lstrip()
        for magic, form in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise InputError(f"{file.name} is in {form}. Give the model as a plain ARPA file.")
        return start.startswith(MAGIC)
    return False


def _import_arpa(
    engine: Engine, file: ModelFile, out: str, encoding: str, longest: int | None
) -> Artifact:
    def build(draft: Draft) -> None:
        size = _block_bytes(engine)
        outlines = engine.gather(engine.bag(text.blocks(size)).map(outline), "Finding sections")
        sections = find_sections(text, file.name, outlines)[:longest]
        unigrams = [_read_entries(block, 1).words for block in _blocks(text, sections[0], size)]
        words, missing = _choose_words(concatenate(unigrams), file.name)
        packing = Packing.of(len(sections), words.stored.size)
        pieces = [
            (order, block)
            for order, section in enumerate(sections, 1)
            for block in _blocks(text, section, size)
        ]
        runs = engine.bag(pieces).map(_read_run, engine.share(words), missing, packing)
        _store(engine, draft, runs, words.stored, packing)

    with engine.output(out):
        text = scan(engine, [file.url], encoding)
        return _stage(engine, file, out, "arpa", text.fingerprint, build, longest=longest)


def _import_trie(engine: Engine, file: ModelFile, out: str, longest: int | None) -> Artifact:
    def build(draft: Draft) -> None:
        words, missing = _choose_words(trie.words, file.name)
        packing = Packing.of(highest, words.stored.size)
        step = _block_bytes(engine) // _BYTES_PER_ENTRY
        pieces = [
            (order, start, start + step)
            for order in range(1, highest + 1)
            for start in range(0, trie.levels[order]["rows"], step)
        ]
        ids = engine.share(words.spelled.find(trie.words))
        runs = engine.bag(pieces).map(_list_run, file, ids, missing, packing)
        _store(engine, draft, runs, words.stored, packing)

    trie = file.binary
    check_listable(trie)
    highest = min(trie.order, longest or trie.order)
    return _stage(engine, file, out, "trie", file.fingerprint, build, longest=longest)


def _stage(
    engine: Engine,
    file: ModelFile,
    out: str,
    form: str,
    digest: str,
    build: Callable[[Draft], None],
    kind: str = KIND,
    version: int = PLAIN_VERSION,
    longest: int | None = None,
) -> Artifact:
    parameters = {"imported": form} | ({} if file.units == "words" else {"units": file.units})
    return engine.stage(
        "import",
        out,
        kind=kind,
        version=version,
        parameters=parameters | ({"order": longest} if longest else {}),
        inputs=[digest],
        build=build,
    )


def _block_bytes(engine: Engine) -> int:
    return min(engine.task_bytes // _MEMORY_PER_BYTE, _MOST_BLOCK_BYTES)


def _store(engine: Engine, draft: Draft, runs: Bag, words: Words, packing: Packing) -> None:
    destination = Destination.of(draft, packing.order, words.size)
    finish_model(draft, assemble(engine, runs, packing, words.size, _to_tree, destination), words)


def _blocks(text: Text, section: Section, size: int) -> Iterator[TextBlock]:
    cuts = np.unique(np.clip(text.cuts(size), *section)).tolist()
    return map(text.block, cuts, cuts[1:])


def _read_entries(block: TextBlock, order: int) -> _Entries:
    lines = block.read()
    rows = np.flatnonzero(classify_lines(*lines) == ENTRY)
    lines = take(lines, rows)
    weights = take_weights(*lines, order)
    bad = np.isnan(weights).any(axis=1) | (weights == np.inf).any(axis=1)
    if bad.any():
        raise InputError(
            f"{block.locate(int(rows[bad.argmax()]))} should hold a log10 probability, "
            f"{order} word{'s' * (order > 1)} and perhaps a backoff weight. "
            "Correct the line, or get a whole copy of the file."
        )
    return _Entries(rows, split_tokens(lines).words, weights)


class _FileWords(NamedTuple):
    """`spelled` differs from `stored` where the file writes the unknown word as <UNK>."""

    stored: Words
    spelled: Words


def _choose_words(listed: Ragged, file: str) -> tuple[_FileWords, list[int]]:
    """The words of the unigrams, and the markers that those lack."""
    stored = spelled = Words.of(listed)
    ids = stored.find(listed)
    upper = int(stored.find(UPPER_UNKNOWN)[0])
    if upper != UNKNOWN and UNKNOWN not in ids:
        stored = Words.of(take(listed, ids != upper))
        renumbered = stored.find(spelled.vocabulary.words)
        spelled = Words(spelled.vocabulary, np.append(renumbered, np.int32(UNKNOWN)))
        ids = spelled.find(listed)
    missing = [marker for marker in (UNKNOWN, BEGIN, END) if marker not in ids]
    for marker in missing:
        name = MARKERS.to_strings()[marker]
        log.warning("%s has no %s, so that gets log10 p = %g.", file, name, MISSING_LOG10)
    return _FileWords(stored, spelled), missing


def _read_run(
    piece: tuple[int, TextBlock], words: _FileWords, missing: list[int], packing: Packing
) -> Rows:
    order, block = piece
    rows, spellings, weights = _read_entries(block, order)
    places = words.spelled.vocabulary.ids(spellings)
    if (places < 0).any():
        token = int(places.argmin())
        word = spellings.row(token)[:80].tobytes().decode(errors="replace")
        raise InputError(
            f"{block.locate(int(rows[token // order]))} has the word {word!r}, which is not among "
            "the unigrams. Add it there, or remove the line."
        )
    return _run(words.spelled.ids[places].reshape(-1, order), weights, missing, packing)


def _list_run(
    piece: tuple[int, int, int],
    file: ModelFile,
    ids: np.ndarray,
    missing: list[int],
    packing: Packing,
) -> Rows:
    ngrams, weights = list_ngrams(file.binary, *piece)
    return _run(ids[ngrams], weights, missing, packing)


def _run(ngrams: np.ndarray, weights: np.ndarray, missing: list[int], packing: Packing) -> Rows:
    """Each n-gram also asks for its prefixes, which scoring relies on and some files lack."""
    order = ngrams.shape[1]
    weights[weights == -np.inf] = LOG_ZERO
    weights = weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    keys, values = [pack_ngrams(packing, ngrams)], [weights[:, 0]]
    if order < packing.order:
        contexts = np.pad(ngrams[weights[:, 1] != 0], ((0, 0), (0, 1)), constant_values=NO_WORD)
        keys.append(pack_ngrams(packing, contexts))
        values.append(weights[weights[:, 1] != 0, 1])
    if order == 1:
        keys.append(pack_ngrams(packing, np.array(missing, np.int32)[:, None]))
        values.append(np.full(len(missing), MISSING_LOG10, np.float32))
    for length in range(2, order):
        keys.append(pack_ngrams(packing, ngrams[:, :length]))
        values.append(np.full(len(ngrams), ABSENT, np.float32))
    return sorted_run(np.concatenate(keys), np.concatenate(values)[:, None])


def _to_tree(joined: Joined) -> Tree:
    """A prefix that the file lacks gets the probability that backing off gives it."""
    values = joined.values[:, 0]
    if (values == ABSENT).any():
        values = np.where(values == ABSENT, joined.mixed(np.ones(1)), values)
    return rows_tree(joined.keys, np.ascontiguousarray(values), joined.packing)
