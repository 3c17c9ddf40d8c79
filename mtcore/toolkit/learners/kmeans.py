"""Trains k-means: every pass maps the matrix's chunks to statistics, and folds them.

A matrix that fits one worker is iterated there, to the same result, with no pass through Dask.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from mtcore.corpus.text import Text
from mtcore.formats.tables.numbers import CsvOptions
from mtcore.mapreduce.bags import FOLD_WIDTH, partition
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.waiting import check_wanted
from mtcore.toolkit.learners import kmeans_model, lloyd, seeding, tracking
from mtcore.toolkit.learners.matrix import Chunk, CsvFiles, Matrix
from mtcore.toolkit.learners.rows import RowStream, Schema
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.errors import InputError, UsageError
from storage.fs import files

# Seeding holds about ten times the centroids.
MAX_CENTROID_NUMBERS = 2_000_000
# An iteration may take a few milliseconds, far less than a stage does.
_ITERATIONS_PER_STAGE = 50


@dataclass(frozen=True)
class KmeansSettings:
    """Iterations end when no centroid moves farther than `tolerance`."""

    k: int
    seed: int = 0
    max_iterations: int = 1000
    tolerance: float = 0.0
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if min(self.k, self.max_iterations) < 1 or min(self.seed, self.tolerance) < 0:
            raise UsageError(
                "k and max_iterations must be 1 or more, seed and tolerance 0 or more."
            )


def train_kmeans(
    engine: Engine,
    text: Text,
    out: str,
    settings: KmeansSettings,
    start: Text | None = None,
    options: CsvOptions | None = None,
) -> Artifact:
    """Cluster the rows, from the centroids in `start` or else from k-means|| seeding."""
    options = options or CsvOptions()
    stage = partial(
        engine.stage,
        version=kmeans_model.VERSION,
        parameters={**asdict(settings), "columns": list(settings.columns), **options._asdict()},
        inputs=[text.fingerprint, *([start.fingerprint] if start else [])],
    )

    def build(draft: Draft) -> None:
        table = CsvFiles(text, options, list(settings.columns))
        features = list(map(table.head.resolve, settings.columns)) or table.head.default_columns()
        schema = Schema(features, table.head.names, table.head.delimiter)
        given = _read_start(start, schema, settings.k, options) if start else None
        run = _Run(engine, table.load(engine, features), table.name, settings)

        def step(name: str, action: Callable[[Draft], None]) -> Artifact:
            return stage(name, files.join(out, name), kind="kmeans-step", build=action)

        state = first = step("seeding", partial(run.seed, given))
        while not state.statistics["converged"]:
            done = state.statistics["iterations"]
            if done == settings.max_iterations:
                logging.getLogger("mtflows").warning(
                    f"k-means has not converged in {done:,} iterations. Raise --max-iterations."
                )
                break
            state = step(f"iterations-from-{done + 1}", partial(run.iterate, state))
        found = run.totals(centroids := _centroids(state))
        arrays = {"centroids": centroids, "sizes": found.sizes.astype(np.int64)}
        draft.write_arrays("clusters", {**arrays, "start": _centroids(first)})
        draft.statistics = {
            **schema._asdict(),
            **state.statistics,
            "rows": run.matrix.rows,
            "inertia": found.cost,
        }

    with engine.output(out):
        return stage("kmeans", out, kind=kmeans_model.KIND, build=build)


class _Run:
    def __init__(self, engine: Engine, matrix: Matrix, name: str, settings: KmeansSettings) -> None:
        self.engine, self.matrix, self.name, self.settings = engine, matrix, name, settings
        if settings.k > matrix.rows:
            raise self._too_few(f"{matrix.rows:,} points")
        if settings.k * (columns := matrix.chunks[0].columns) > MAX_CENTROID_NUMBERS:
            raise UsageError(
                f"{settings.k:,} centroids of {columns:,} columns are past the limit of "
                f"{MAX_CENTROID_NUMBERS:,} numbers. Lower --k, or choose fewer --columns."
            )

    def seed(self, given: np.ndarray | None, draft: Draft) -> None:
        _save(draft, self._seeds() if given is None else given, 0, False)

    def iterate(self, state: Artifact, draft: Draft) -> None:
        engine, chunks, done = self.engine, self.matrix.chunks, state.statistics["iterations"]
        most = min(_ITERATIONS_PER_STAGE, self.settings.max_iterations - done)
        given = _centroids(state), most, self.settings.tolerance
        # Workers that are threads share their memory, so one task may stand for them all.
        threads = engine.slots if engine.in_process else 1
        held = self.matrix.rows * (8 * chunks[0].columns + tracking.BYTES_PER_POINT)
        if held + 2 * len(chunks) * given[0].nbytes <= threads * engine.task_bytes:
            task = engine.bag([chunks]).map(_iterate_in_memory, threads, *given)
            [(centroids, more, converged)] = engine.gather(task, "Clustering")
        else:
            centroids, more, converged = lloyd.iterate(*given, self.totals, self._outliers)
        _save(draft, centroids, done + more, converged)

    def _outliers(self, centroids: np.ndarray, count: int) -> lloyd.Outliers:
        return self._pass(_outliers, partial(lloyd.merge_outliers, count), centroids, count)

    def totals(self, centroids: np.ndarray) -> lloyd.Totals:
        return self._pass(_totals, lloyd.add_totals, centroids)

    def _seeds(self) -> np.ndarray:
        k, seed = self.settings.k, self.settings.seed
        random = np.random.default_rng(seed)
        candidates, rounds = self.matrix.row(int(random.integers(self.matrix.rows)))[None], 0
        while rounds < seeding.ROUNDS or len(candidates) < k:
            rounds += 1
            drawn = self._pass(_draw, seeding.merge_draws, candidates, 2 * k, seed, rounds)
            if drawn.cost == 0:
                break
            candidates = np.unique(np.vstack([candidates, drawn.points]), axis=0)
        weights = self.totals(candidates).sizes
        if (distinct := np.count_nonzero(weights)) < k:
            raise self._too_few(f"{distinct:,} distinct points")
        return seeding.recluster(candidates, weights, k, random)

    def _pass(
        self, mapper: Callable[..., Any], merge: Callable[..., Any], points: np.ndarray, *rest: int
    ) -> Any:
        mapped = self.engine.bag(self.matrix.chunks).map(mapper, self.engine.share(points), *rest)
        return self.engine.fold(mapped, merge, "Clustering")

    def _too_few(self, points: str) -> InputError:
        return InputError(
            f"{self.name} has {points}, too few for {self.settings.k:,} clusters. Lower --k."
        )


def _iterate_in_memory(
    chunks: list[Chunk], threads: int, centroids: np.ndarray, most: int, tolerance: float
) -> tuple[np.ndarray, int, bool]:
    previous = centroids
    with ThreadPoolExecutor(threads) as pool:
        held = list(pool.map(lambda chunk: tracking.TrackedPoints(chunk.read()), chunks))

        def totals(centroids: np.ndarray) -> lloyd.Totals:
            nonlocal previous
            check_wanted()
            losses, previous = tracking.lead_losses(previous, centroids), centroids
            return _fold(
                lloyd.add_totals, list(pool.map(lambda each: each.totals(centroids, losses), held))
            )

        def outliers(centroids: np.ndarray, count: int) -> lloyd.Outliers:
            found = pool.map(lambda each: lloyd.outliers(each.points, centroids, count), held)
            return _fold(partial(lloyd.merge_outliers, count), list(found))

        return lloyd.iterate(centroids, most, tolerance, totals, outliers)


def _fold(merge: Callable[[Any, Any], Any], values: Sequence[Any]) -> Any:
    """In the order of `Engine.fold`, so that sums round as they do there."""
    if len(values) == 1:
        return values[0]
    return reduce(merge, (_fold(merge, part) for part in partition(values, FOLD_WIDTH)))


def _totals(chunk: Chunk, centroids: np.ndarray) -> lloyd.Totals:
    points = chunk.read()
    return lloyd.totals(points, np.ones(len(points)), centroids)


def _outliers(chunk: Chunk, centroids: np.ndarray, count: int) -> lloyd.Outliers:
    return lloyd.outliers(chunk.read(), centroids, count)


def _draw(chunk: Chunk, chosen: np.ndarray, rate: int, seed: int, turn: int) -> seeding.Draw:
    random = np.random.default_rng([seed, turn, chunk.first_row])
    return seeding.draw(chunk.read(), chosen, rate, random)


def _save(draft: Draft, centroids: np.ndarray, iterations: int, converged: bool) -> None:
    draft.write_arrays("clusters", {"centroids": centroids})
    draft.statistics = {"iterations": iterations, "converged": converged}


def _centroids(state: Artifact) -> np.ndarray:
    return state.arrays("clusters")["centroids"]


def _read_start(start: Text, schema: Schema, k: int, options: CsvOptions) -> np.ndarray:
    name = start.name
    stream = RowStream(schema, name, options.decimal)
    centroids = stream.read(start.read(0, start.lines)).values
    stream.finish()
    if len(centroids) != k:
        raise InputError(f"{name} has {len(centroids):,} centroids, but --k is {k:,}.")
    return centroids
