"""Loads a model into hash tables, and scores batches of sentences with it."""

import os
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from mtcore.lm import probing
from mtcore.lm.model import Batch, StoredModel, read_batch
from mtcore.lm.probing import BACKOFF, PROBABILITY, Tables
from mtcore.lm.sentences import Totals, add_up, mark_sentences
from mtcore.lm.tree import Tree
from storage.columns import Ragged

SCORE_PLACES = 6
_MOST_THREADS = 8


def thread_count() -> int:
    return min(os.cpu_count() or 1, _MOST_THREADS)


def load_tables(model: StoredModel) -> Tables:
    tables = probing.empty_tables(model.ngrams)
    locks = [threading.Lock() for _ in model.ngrams]

    def load(batch: Batch) -> None:
        _insert(tables, read_batch(batch), locks)

    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(load, model.batches()))
    return tables


def tables_of(trees: Iterable[Tree], order: int) -> Tables:
    """Tables for a part of a model."""
    trees = list(trees)
    counts = sum(np.bincount(tree.depths, tree.fanouts, order) for tree in trees)
    tables = probing.empty_tables(np.asarray(counts, np.int64).tolist())
    for tree in trees:
        _insert(tables, tree, [threading.Lock() for _ in range(order)])
    return tables


def _insert(tables: Tables, tree: Tree, locks: list[threading.Lock]) -> None:
    ngrams, contexts = probing.hash_tree(tree, len(locks))
    for depth, lock in enumerate(locks):
        with lock:
            probing.insert(tables, ngrams, depth, PROBABILITY)
            probing.insert(tables, contexts, depth, BACKOFF)


def score_sentences(
    tables: Tables, sentences: Ragged, bos: bool = True, eos: bool = True
) -> Totals:
    tokens = mark_sentences(sentences.data, sentences.offsets, bos, eos)
    return add_up(tokens, probing.score_tokens(tables, tokens)[0], sentences.rows)


@dataclass(frozen=True)
class Perplexity:
    """Sums over sentences. Scores are in millionths, so that they add up alike in any order."""

    sentences: int = 0
    tokens: int = 0
    unknown: int = 0
    score: int = 0
    unknown_score: int = 0

    @staticmethod
    def of(totals: Totals) -> "Perplexity":
        scores = (np.rint(each * 10**SCORE_PLACES).astype(np.int64) for each in totals[:2])
        sums = (int(each.sum()) for each in (totals.tokens, totals.unknown, *scores))
        return Perplexity(len(totals.scores), *sums)

    def __add__(self, other: "Perplexity") -> "Perplexity":
        return Perplexity(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def with_unknown(self) -> float:
        return _perplexity(self.score, self.tokens)

    @property
    def without_unknown(self) -> float:
        return _perplexity(self.score - self.unknown_score, self.tokens - self.unknown)

    def report(self) -> str:
        share = self.unknown / max(self.tokens - self.sentences, 1)
        return (
            f"Perplexity: {self.with_unknown:.3f}\n"
            f"Perplexity without unknown words: {self.without_unknown:.3f}\n"
            f"Unknown words: {self.unknown} ({share:.2%} of the words)\n"
            f"Tokens, with sentence ends: {self.tokens}"
        )


def _perplexity(score: int, tokens: int) -> float:
    return float(10 ** (-score / 10**SCORE_PLACES / max(tokens, 1)))
