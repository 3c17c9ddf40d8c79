"""The three structures that score n-grams, on one model and one text."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import lines_of, print_table
from mtcore.models.lm.binary.model import BinaryModel
from mtcore.models.lm.binary.writing import probing_file
from mtcore.models.lm.query import loading, probing
from mtcore.models.lm.query.scorer import Scorer
from mtcore.models.lm.store.model import StoredModel
from mtcore.search.features.ngram_kernels import TOKEN, score_in_isolation
from storage.columns import Ragged


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The second run's CPU seconds, since the first may load kernels."""
    work()
    started = time.process_time()
    return work(), time.process_time() - started


def size_of(held: Any) -> int:
    return sum(map(size_of, held)) if isinstance(held, tuple) else getattr(held, "nbytes", 0)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model", help="A stored language model.")
    flags.add_argument("text", type=Path, help="Tokenized lines.")
    given = flags.parse_args()
    model, lines = StoredModel.open(given.model), Ragged.of_strings(lines_of(given.text))
    ids, offsets = model.encode(lines)
    tokens, log10s = np.zeros(len(ids), TOKEN), np.empty(lines.rows)
    tokens["word"] = ids

    automaton, loaded = timed(model.automaton)
    _, seconds = timed(lambda: score_in_isolation(automaton, offsets, tokens, log10s))
    rows = [("Automaton", loaded, size_of(automaton), seconds / len(ids))]

    (tables, loaded), marked = timed(lambda: loading.whole_tables(model)), Scorer(model).mark(lines)
    _, seconds = timed(lambda: probing.score_tokens(tables, marked))
    rows.append(("Hash tables", loaded, size_of(tables), seconds / len(marked)))

    file, loaded = timed(lambda: probing_file(model))
    binary = BinaryModel(file, given.model)
    marked = binary.mark(lines)
    _, seconds = timed(lambda: binary.score_tokens(marked))
    rows.append(("KenLM's probing file", loaded, file.nbytes, seconds / len(marked)))

    count = sum(model.ngrams)
    print(f"{count:,} n-grams, {len(ids):,} words")
    print_table(
        ["Structure", "Seconds to build", "Bytes for an n-gram", "Nanoseconds for a word"],
        ([name, f"{s:.2f}", f"{size / count:.0f}", f"{1e9 * t:.0f}"] for name, s, size, t in rows),
    )


if __name__ == "__main__":
    main()
