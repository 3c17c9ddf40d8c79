"""Answers lines of text with any learner's predictions."""

import logging
from collections.abc import Iterable, Iterator

from mtcore.toolkit.learners import bayes_model, kmeans_model, regression_model
from mtcore.toolkit.learners.rows import RowStream, Schema
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.errors import InputError, UsageError, check_version

_VERSIONS = {model.KIND: model.VERSION for model in (bayes_model, kmeans_model, regression_model)}


def predict_lines(
    url: str, batches: Iterable[Ragged], scores: bool = False, decimal: str | None = None
) -> Iterator[list[str]]:
    """One answer for each line of standard input. `scores` adds a probability or a distance."""
    artifact = Artifact.open(url, version=None)
    if artifact.kind not in _VERSIONS:
        raise InputError(
            f"{url} holds an artifact of kind '{artifact.kind}', but this needs a model from "
            "naive-bayes, kmeans or regression."
        )
    check_version(url, artifact.version, _VERSIONS[artifact.kind])
    if artifact.kind == bayes_model.KIND:
        return _labels(bayes_model.Classifier(artifact), batches, scores)
    if artifact.kind == regression_model.KIND and scores:
        raise UsageError("A regression has no scores besides its values. Leave --scores out.")
    return _numbers(artifact, batches, scores, decimal)


def _labels(
    model: bayes_model.Classifier, batches: Iterable[Ragged], scores: bool
) -> Iterator[list[str]]:
    for number, batch in enumerate(batches):
        texts = batch.to_strings()
        label, tab, _ = texts[0].partition("\t") if texts else ("", "", "")
        if number == 0 and tab and label in model.labels:
            logging.getLogger("mtflows").warning(
                f"Line 1 starts with the label {label!r}, which counts as a word of the text. "
                "To test on labelled lines, pass them through `cut -f 2-`."
            )
        labels, probabilities = model.predict(texts)
        yield _answers(labels, probabilities.tolist() if scores else None)


def _numbers(
    artifact: Artifact, batches: Iterable[Ragged], scores: bool, decimal: str | None
) -> Iterator[list[str]]:
    is_kmeans = artifact.kind == kmeans_model.KIND
    model = kmeans_model.Clusters(artifact) if is_kmeans else regression_model.LinearModel(artifact)
    schema = Schema._make(artifact.statistics[field] for field in Schema._fields)
    stream = RowStream(schema, "Standard input", decimal)
    for batch in batches:
        rows, lines = stream.read(batch)
        if isinstance(model, kmeans_model.Clusters):
            clusters, distances = model.predict(rows)
            found = _answers(clusters.tolist(), distances.tolist() if scores else None)
        else:
            found = _answers(model.predict(rows).tolist(), None)
        by_line = dict(zip(lines.tolist(), found, strict=True))
        yield [by_line.get(line, "") for line in range(batch.rows)]
    stream.finish()


def _answers(values: Iterable[object], scores: list[float] | None) -> list[str]:
    if scores is None:
        return list(map(str, values))
    return [f"{value}\t{score}" for value, score in zip(values, scores, strict=True)]
