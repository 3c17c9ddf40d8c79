"""Estimates a grammar: segments of the treebank map to counted rules, which a shuffle adds up."""

from typing import Any

import numpy as np

from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts, reduce_to_table
from mtcore.toolkit.parse import grammar
from mtcore.toolkit.parse.pcfg import RULE, estimate
from mtcore.toolkit.parse.productions import Markov
from mtcore.toolkit.parse.segments import Segment, cut, profile
from mtcore.toolkit.parse.symbols import ROOT
from mtcore.toolkit.parse.treebank import productions, read_trees
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows, concatenate
from storage.errors import InputError, UsageError
from storage.tables.keys import search, sort_rows
from storage.tables.table import Table, tablet_url, write_table
from storage.tables.tablet import write_tablet

_MAX_BLOCK_BYTES = 2 << 20
_BYTES_PER_BYTE = 100


def train_grammar(
    engine: Engine, text: Text, out: str, vertical: int = 2, horizontal: int = 1
) -> Artifact:
    """A symbol holds `vertical` labels up the tree, its own first, and `horizontal` siblings."""
    if vertical < 1 or horizontal < 0:
        raise UsageError("The vertical order must be 1 or more, and the horizontal 0 or more.")
    markov = Markov(vertical, horizontal)

    def build(draft: Draft) -> None:
        blocks = text.blocks(min(_MAX_BLOCK_BYTES, engine.task_bytes // _BYTES_PER_BYTE))
        profiles = engine.gather(engine.bag(blocks).map(profile), "Finding trees")
        runs = engine.bag(cut(blocks, profiles)).map(_count, markov)
        counts = reduce_to_table(
            engine, runs, engine.scratch(), combine=add_counts, label="Counting rules"
        )
        if not counts.rows:
            raise InputError(f"{text.locate(0)}: no tree from here on has any words.")
        estimated = engine.bag([counts]).map(_estimate, draft.data("rules"))
        draft.statistics = engine.gather(estimated, "Estimating")[0]

    with engine.output(out):
        return engine.stage(
            "grammar",
            out,
            kind=grammar.KIND,
            version=grammar.VERSION,
            parameters=markov._asdict(),
            inputs=[text.fingerprint],
            build=build,
        )


def _count(segment: Segment, markov: Markov) -> Rows:
    keys = productions(read_trees(segment.read(), segment.locate), markov)
    return add_counts(sort_rows({"key": keys, "count": np.ones(keys.rows, np.int64)}))


def _estimate(counts: Table, url: str) -> dict[str, Any]:
    """One task smooths the whole grammar, since every parser must hold it whole too."""
    counted = concatenate(list(counts.scan()))
    rows = estimate(counted["key"], counted["count"])
    write_table(url, [write_tablet(tablet_url(url, 0), rows)])
    # A line feed is the byte after the tab that ends a field.
    bounds = Ragged.of_strings([f"{RULE}\t{ROOT}\t", f"{RULE}\t{ROOT}\n", f"{RULE}\n"])
    first_root, last_root, rules = search(counted["key"], bounds).tolist()
    return {
        "trees": int(counted["count"][first_root:last_root].sum()),
        "tokens": int(counted["count"][rules:].sum()),
        "rules": rules,
        "lexical_rules": len(rows["probability"]) - rules,
    }
