"""Finds the pairs that repeat an earlier one, spacing and Unicode's normal forms aside."""

import unicodedata

import numpy as np
import xxhash

from mtcore.corpus.encoded import Block
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, reduce_to_table, shuffle
from storage.columns import Rows
from storage.tables.table import Table


def find_duplicates(engine: Engine, blocks: Bag) -> Table:
    """A table whose keys are the lines that repeat a pair of an earlier block.

    A block sends each of its pairs once, so a pair that recurs without end overloads no reducer.
    """
    by_hash = shuffle(engine, blocks.map(_distinct), label="Hashing pairs")
    later = by_hash.ranges.map(_later_lines)
    table = reduce_to_table(engine, later, engine.scratch(), label="Finding duplicates")
    by_hash.release()
    return table


def is_duplicate(block: Block, duplicates: Table) -> np.ndarray:
    firsts = _distinct(block)["line"]
    _, starts, stops = duplicates.lookup(firsts)
    repeated = np.ones(block.sides[0].rows, np.bool_)
    repeated[firsts - np.uint64(block.first_line)] = stops > starts
    return repeated


def _distinct(block: Block) -> Rows:
    """The hash and the first line of each pair. A block's last two sides are the text as given."""
    sides = (map(_normal, side.to_strings()) for side in block.sides[-2:])
    pairs = (f"{source}\n{target}".encode() for source, target in zip(*sides, strict=True))
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, pairs), np.uint64)
    keys, rows = np.unique(hashes, return_index=True)
    return {"key": keys, "line": (rows + block.first_line).astype(np.uint64)}


def _normal(line: str) -> str:
    return " ".join(unicodedata.normalize("NFC", line).split())


def _later_lines(merged: Range) -> Rows:
    """Equal keys are in the order of their blocks."""
    hashes, lines = merged.rows["key"], merged.rows["line"]
    return {"key": np.sort(lines[1:][hashes[1:] == hashes[:-1]])}
