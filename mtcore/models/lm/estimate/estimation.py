"""From runs of counted windows to a stored model: a shuffle, and two passes over each range.

The first pass surveys what a range cannot know alone: the counts of counts, the unigrams and the
contexts that straddle a boundary. The second smooths the range and writes its tablet.
"""

import functools
import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.mapreduce.bags import Bag, partition
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.runs import SpilledRun
from mtcore.mapreduce.shuffle import Range, add_counts, shuffle
from mtcore.mapreduce.spill import Spill, spill
from mtcore.models.lm.estimate import entropy, smoothing
from mtcore.models.lm.estimate.smoothing import Smoothing
from mtcore.models.lm.estimate.straddling import (
    Edges,
    Survey,
    complete,
    first_of_word,
    survey_range,
    tally_range,
)
from mtcore.models.lm.estimate.tally import HISTOGRAM_BINS, tally_bytes
from mtcore.models.lm.mix.assembly import assemble
from mtcore.models.lm.settings import LmSettings
from mtcore.models.lm.store.keys import context_keys
from mtcore.models.lm.store.tree import END, Tree, join_trees
from mtcore.models.lm.store.writing import (
    Destination,
    StorableWords,
    Written,
    finish_model,
    write_range,
)
from storage.artifacts.draft import Draft
from storage.columns import Rows
from storage.fs import files

log = logging.getLogger("mtflows")


class _Plan(NamedTuple):
    packing: Packing
    words: int
    with_raw: bool
    boundaries: np.ndarray

    def edges(self, index: int) -> Edges:
        return Edges.of(self.packing, self.boundaries, index)


class _Part(NamedTuple):
    """A range's merged rows, which cost less to read back than to merge again."""

    number: int
    file: Spill
    straddling: Spill
    survey: Spill  # With only those words that have a count


class _Surveyed(NamedTuple):
    survey: Survey
    parts: list[_Part]


def estimate(
    engine: Engine,
    draft: Draft,
    runs: Bag,
    words: StorableWords,
    counts: np.ndarray,
    settings: LmSettings,
) -> None:
    """`counts` says how often each word is predicted, and never rises after the markers."""
    least = settings.thresholds[0]
    kept = END + 1 + int(np.count_nonzero(counts[END + 1 :] > least)) if least else len(counts)
    destination = Destination.of(draft, settings.order, kept, settings.packed)
    if settings.order == 1:
        estimator = _estimator(draft, np.zeros((1, HISTOGRAM_BINS)), counts, counts, kept, settings)
        written = [write_range(smoothing.unigram_tree(estimator), 0, destination)]
    else:
        folder = engine.scratch()
        plan, surveyed = _survey(engine, runs, len(counts), settings, folder)
        straddling = _complete(engine, surveyed, plan, folder)
        estimator = _estimator(draft, *surveyed.survey, counts, kept, settings)
        # As a file, so that the scheduler keeps no copy of what grows with the vocabulary.
        unigrams = spill(files.join(folder, "unigrams"), {"probability": estimator.unigrams})
        estimator = estimator._replace(unigrams=np.zeros(0))
        shared = engine.share((plan, straddling, estimator, unigrams))
        parts = engine.bag(surveyed.parts)
        if settings.prune_entropy:
            marked = parts.map(_mark_range, shared, settings.prune_entropy, int(counts.sum()))
            written = assemble(
                engine, marked, plan.packing, plan.words, entropy.pruned_tree, destination
            )
        else:
            written = engine.gather(parts.map(_write_range, shared, destination), "Smoothing")
        files.remove(folder)
    finish_model(draft, written, words)
    draft.statistics |= {"sentences": int(counts[END]), "words": int(counts.sum() - counts[END])}


def _survey(
    engine: Engine, runs: Bag, words: int, settings: LmSettings, folder: str
) -> tuple[_Plan, _Surveyed]:
    packing = Packing.of(settings.order, words)
    row_bytes = 8 * packing.width + 8
    reducer_bytes = row_bytes + tally_bytes(settings.order)
    if settings.prune_entropy:
        reducer_bytes += 2 * settings.order * (3 * row_bytes + 32)
    # Beside its rows, a reducer holds a few numbers for each word.
    left_for_rows = max(1 - words * (4 * settings.order + 8) / engine.task_bytes, 0.25)
    shuffled = shuffle(
        engine,
        runs,
        combine=add_counts,
        group=functools.partial(context_keys, packing),
        expansion=reducer_bytes / (row_bytes + 16) / left_for_rows,
        label="Counting n-grams",
    )
    pruning = bool(settings.prune_entropy) or any(settings.thresholds)
    plan = _Plan(packing, words, pruning or settings.smoothing != "kneser-ney", shuffled.boundaries)
    surveys = shuffled.ranges.map(_survey_range, engine.share(plan), folder)
    parts = engine.gather(surveys, "Adjusting counts")
    shuffled.release()
    # Apart from the ranges' work, because each partial sum has a number for every word.
    shares = engine.bag(partition(parts, engine.slots)).map(_add_surveys, plan.packing.order, words)
    survey = engine.fold(shares, _add, "Adding up the words")
    return plan, _Surveyed(Survey(*map(np.copy, survey)), parts)


def _survey_range(part: Range, plan: _Plan, folder: str) -> _Part:
    survey, straddling = survey_range(part.rows, plan.edges(part.index), *plan[:3])
    url, words = files.join(folder, str(part.index)), np.flatnonzero(survey.unigrams != 0)
    found = {"histogram": survey.histogram, "words": words, "counts": survey.unigrams[words]}
    spilled = {"rows": part.rows, "straddling": straddling, "survey": found}
    return _Part(part.index, *(spill(f"{url}-{name}", rows) for name, rows in spilled.items()))


def _add_surveys(parts: Sequence[_Part], order: int, words: int) -> Survey:
    total = Survey.zero(order, words)
    for found in (part.survey.rows() for part in parts):
        total.histogram[:] += found["histogram"]
        np.add.at(total.unigrams, found["words"], found["counts"])
    return total


def _add(first: Survey, second: Survey) -> Survey:
    return Survey(*map(np.add, first, second))


def _complete(engine: Engine, surveyed: _Surveyed, plan: _Plan, folder: str) -> list[SpilledRun]:
    """Add the straddling n-grams to the survey. Returns their whole counts."""
    if not len(plan.boundaries):
        return []
    runs = engine.bag(part.straddling for part in surveyed.parts).map(Spill.rows)
    group, label = functools.partial(first_of_word, plan.packing), "Joining the ranges"
    shuffled = shuffle(engine, runs, combine=add_counts, group=group, expansion=4.0, label=label)
    completed = engine.gather(shuffled.ranges.map(complete, plan.packing, folder), label)
    shuffled.release()
    histogram, unigrams = surveyed.survey
    for each in completed:
        histogram += each.histogram
        unigrams[each.first_word :][: len(each.unigrams)] += each.unigrams
    return [each.run for each in completed]


def _estimator(
    draft: Draft,
    histogram: np.ndarray,
    adjusted: np.ndarray,
    counts: np.ndarray,
    kept: int,
    settings: LmSettings,
) -> Smoothing:
    """`adjusted` and `counts` are the unigrams'. `histogram` lacks their row."""
    thresholds = np.array(settings.thresholds, np.int64)
    discounts = np.zeros((settings.order, 4))
    if settings.smoothing != "kneser-ney":
        unigrams = smoothing.stupid_unigrams(counts, settings.order, kept)
        return Smoothing(False, discounts, thresholds, unigrams)
    lowest = np.bincount(np.minimum(adjusted, HISTOGRAM_BINS - 1), minlength=HISTOGRAM_BINS)
    fixed = []
    for depth, row in enumerate([lowest, *histogram[1:]]):
        estimated = smoothing.estimate_discounts(row)
        discounts[depth, 1:] = estimated or smoothing.FALLBACK_DISCOUNTS
        if estimated is None and row[1:].any():
            fixed.append(depth + 1)
    if fixed and not settings.of_classes:
        log.warning(
            "The text is too small or too repetitive to estimate Kneser-Ney's discounts at order "
            "%s, so the model uses the fixed discounts 0.5, 1 and 1.5 there.",
            ", ".join(map(str, fixed)),
        )
    draft.statistics |= {"discounts": discounts[:, 1:].round(6).tolist(), "fixed_discounts": fixed}
    unigrams = smoothing.kneser_ney_unigrams(adjusted, discounts[0], kept)
    return Smoothing(True, discounts, thresholds, unigrams)


_Shared = tuple[_Plan, list[SpilledRun], Smoothing, Spill]


def _smooth_range(part: _Part, shared: _Shared, whole: bool) -> tuple[Tree, np.ndarray]:
    """With `whole`, the tree also has the content of the contexts that start in earlier ranges."""
    plan, straddling, estimator, unigrams = shared
    edges = plan.edges(part.number)
    tally = tally_range(part.file.rows(), straddling, edges, *plan[:3])
    estimator = estimator._replace(unigrams=unigrams.column("probability"))
    tree, occurrences = smoothing.smooth(tally, estimator, 1 if whole else 1 + len(edges.left))
    del tally
    if whole or part.number == 0:
        below_root = Tree._make([*(column[1:] for column in tree[:4]), *tree[4:]])
        tree = join_trees([smoothing.unigram_tree(estimator), below_root])
    return tree, occurrences


def _write_range(part: _Part, shared: _Shared, destination: Destination) -> Written:
    return write_range(_smooth_range(part, shared, whole=False)[0], part.number, destination)


def _mark_range(part: _Part, shared: _Shared, threshold: float, tokens: int) -> Rows:
    """An n-gram stays if dropping it would raise perplexity by the fraction `threshold` or more."""
    packing, words = shared[0][:2]
    tree, occurrences = _smooth_range(part, shared, whole=True)
    losses = entropy.losses(tree, occurrences / tokens, packing.order, words)
    return entropy.marked_run(tree, losses >= math.log1p(threshold), packing)
