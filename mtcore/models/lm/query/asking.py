"""Batched n-gram queries that are answered where the pages lie (Brants et al. 2007).

A query is a packed key: a history, and the word after it or NO_WORD. Its answer has a column for
each suffix of the history, the shortest first.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.models.lm.store import packed
from mtcore.models.lm.store.model import BATCH_PAGES, StoredModel, packed_pages, tree_of
from mtcore.models.lm.store.tree import Tree
from storage.columns import Rows, expand, offsets_of
from storage.jit import leaf
from storage.tables.lookup import Found, Query, TabletReader
from storage.tables.table import current_source

# Two reads cost more than the pages between them, up to about so many.
_MOST_SKIPPED_PAGES = 16
_PACKED_BATCH_PAGES = 1024


class Answers(NamedTuple):
    depths: np.ndarray  # uint8 (queries,): the length of the longest suffix that is a context
    backoffs: np.ndarray  # float32 (queries, order - 1)
    probabilities: np.ndarray  # float32 (queries, order - 1): NaN where there is no such n-gram


def ask(model: StoredModel, keys: np.ndarray) -> Answers:
    """Answer sorted queries in one round, from the tablets that hold their suffixes."""
    answers = _no_answers(len(keys), model.order)
    if model.order == 1:
        return answers
    pages = model.pages_of_suffixes(keys)
    tablets = model.table.tablets()
    bases = offsets_of([info.rows for info in tablets])
    # Pages ascend with the queries, so those that reach a tablet by one suffix lie together.
    edges = np.array([np.searchsorted(column, bases) for column in pages])
    requests, askers = [], []
    for tablet in np.flatnonzero(np.diff(edges).any(axis=0)):
        starts, stops = edges[:, tablet], edges[:, tablet + 1]
        wanted = np.concatenate(
            [column[start:stop] for column, start, stop in zip(pages, starts, stops, strict=True)]
        )
        visitor = functools.partial(_answer, model.packing, _distinct(wanted - bases[tablet]))
        askers.append(_distinct(expand(starts, stops).data))
        requests.append((tablets[tablet], Query(keys[askers[-1]], visitor=visitor)))
    for rows, found in zip(askers, current_source().find(requests), strict=True):
        _merge(Answers(**found.rows), rows, answers)
    np.maximum(answers.depths, _spelled_next(model, keys, pages[-1]), out=answers.depths)
    return answers


def _no_answers(count: int, order: int) -> Answers:
    shape = count, order - 1
    return Answers(
        np.zeros(count, np.uint8), np.zeros(shape, np.float32), np.full(shape, np.nan, np.float32)
    )


def _distinct(numbers: np.ndarray) -> np.ndarray:
    lowest = numbers.min()
    return np.flatnonzero(np.bincount(numbers - lowest)) + lowest


def _spelled_next(model: StoredModel, keys: np.ndarray, pages: np.ndarray) -> np.ndarray:
    """How far the next page's first context follows each history.

    A context with no content is stored only on the way to another, which may begin that page.
    """
    following = model.page_keys[np.minimum(pages + 1, len(model.page_keys) - 1)]
    histories, firsts = (model.packing.unpack(each)[:, :-1] for each in (keys, following))
    same = np.logical_and.accumulate((histories == firsts) & (firsts != NO_WORD), axis=1)
    return same.sum(axis=1, dtype=np.uint8)


def _answer(packing: Packing, pages: np.ndarray, tablet: TabletReader, keys: np.ndarray) -> Found:
    """What these pages of one tablet know of each query."""
    queries, answers = packing.unpack(keys), _no_answers(len(keys), packing.order)
    spans = np.zeros((packing.order + 1, 2), np.int64)
    places = np.zeros(int(packing.mask), np.int32)
    for rows, chosen in _reads(tablet, pages):
        offsets = rows["depths"].offsets, rows["successors"].offsets
        _walk_pages(tree_of(rows), *offsets, chosen, queries, spans, places, answers)
    return Found(answers._asdict(), np.zeros(1, np.int64), np.full(1, len(keys)))


def _reads(tablet: TabletReader, pages: np.ndarray) -> Iterator[tuple[Rows, np.ndarray]]:
    """Batches of pages, each with the rows in it that are among `pages`."""
    if tablet.is_packed:
        for at in range(0, len(pages), _PACKED_BATCH_PAGES):
            some = pages[at : at + _PACKED_BATCH_PAGES]
            yield packed.unpack(packed_pages(tablet, some)), np.arange(len(some))
        return
    apart = (np.diff(pages) > _MOST_SKIPPED_PAGES) | (np.diff(pages // BATCH_PAGES) > 0)
    for some in np.split(pages, np.flatnonzero(apart) + 1):
        yield tablet.read(Tree._fields, some[0], some[-1] + 1), some - some[0]


@leaf
def _first_from(words: np.ndarray, word: int, low: int, high: int) -> int:
    """The first place from `low` up to `high` where sorted `words` reach `word`."""
    if low == high or words[low] >= word:
        return low
    while low < high:
        middle = (low + high) >> 1
        if words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low


@leaf
def _walk_pages(
    tree: Tree,
    context_offsets: np.ndarray,
    ngram_offsets: np.ndarray,
    pages: np.ndarray,
    queries: np.ndarray,
    spans: np.ndarray,
    places: np.ndarray,
    answers: Answers,
) -> None:
    """`spans[depth]` are the queries under the path's last context that no sibling has passed.

    A context's n-grams lie in any order, so `places` says where each word was last seen.
    """
    for page in pages:
        stop = ngram_offsets[page]
        for node in range(context_offsets[page], context_offsets[page + 1]):
            depth = np.int64(tree.depths[node])
            first, stop = stop, stop + tree.fanouts[node]
            low, high = 0, len(queries)
            if depth > 0:
                words, word = queries[:, depth - 1], np.int64(tree.words[node])
                low = _first_from(words, word, spans[depth, 0], spans[depth, 1])
                high = spans[depth, 0] = _first_from(words, word + 1, low, spans[depth, 1])
            spans[depth + 1, 0], spans[depth + 1, 1] = low, high
            if depth == 0 or low == high:
                continue
            # Every page spells the path to its first context again.
            if first == stop and tree.backoffs[node] == 0 and answers.depths[low] >= depth:
                continue
            for ngram in range(first, stop):
                places[tree.successors[ngram]] = ngram
            for query in range(low, high):
                answers.depths[query] = max(answers.depths[query], depth)
                answers.backoffs[query, depth - 1] += tree.backoffs[node]
                asked = queries[query, queries.shape[1] - 1]
                ngram = places[max(asked, 0)]
                if first <= ngram < stop and tree.successors[ngram] == asked:
                    answers.probabilities[query, depth - 1] = tree.probabilities[ngram]


@leaf
def _merge(part: Answers, rows: np.ndarray, answers: Answers) -> None:
    """A context has its weights in one tablet. Others spell it with none."""
    for own, row in enumerate(rows):
        answers.depths[row] = max(answers.depths[row], part.depths[own])
        for column in range(part.depths[own]):
            answers.backoffs[row, column] += part.backoffs[own, column]
            if not np.isnan(part.probabilities[own, column]):
                answers.probabilities[row, column] = part.probabilities[own, column]
