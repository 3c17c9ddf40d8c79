"""The sentences of a test set, and the pairs of a crawl that have one of them as a near-copy."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from mtcore.clean.duplicates import SOURCE, TARGET, sentence_hash
from mtcore.corpus.bitext import scan_pairs
from mtcore.corpus.text import Text, TextBlock, scan
from mtcore.formats.languages import Languages
from mtcore.formats.pairs import is_one_language
from mtcore.formats.tables.pairs import Choice
from mtcore.inputs.inputs import expand_inputs, is_output
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import reduce_to_table
from storage.columns import Rows
from storage.tables.table import Table

_BLOCK_BYTES = 4 << 20


def scan_sentences(
    engine: Engine, inputs: Sequence[str], encoding: str, languages: Languages, choice: Choice
) -> Text:
    """Both sides of each bitext, and the lines of each file that holds just one language."""
    texts: list[Text] = []
    for given in inputs:
        for url in [given] if is_output(given) else expand_inputs([given]):
            if not is_output(url) and is_one_language(url, encoding):
                texts.append(scan(engine, [url], encoding))
            else:
                texts += scan_pairs(engine, (), (), [url], encoding, languages, choice)[:2]
    return functools.reduce(operator.add, texts, Text([]))


def table_of_sentences(engine: Engine, text: Text) -> Table:
    """Both sides of a test set share one table, so it may run in either direction."""
    runs = engine.bag(text.blocks(_BLOCK_BYTES)).map(_hashes)
    return reduce_to_table(engine, runs, engine.scratch(), label="Hashing the pairs to exclude")


def has_either_side(hashes: np.ndarray, sentences: Table) -> np.ndarray:
    _, starts, stops = sentences.lookup(hashes[:, [SOURCE, TARGET]].ravel())
    found = stops > starts
    return found[0::2] | found[1::2]


def _hashes(block: TextBlock) -> Rows:
    lines = filter(str.strip, block.read().to_strings())
    return {"key": np.unique(np.fromiter(map(sentence_hash, lines), np.uint64))}
