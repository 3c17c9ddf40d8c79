"""The kinds of artifact, and the modules that read each as text.

A module has the `VERSION` that it reads and `EXPORTS`, whose first format is the default. It may
have `FOLDER_EXPORTS`, `TABLES`, `entries(artifact, key)` and `own_files(artifact)`. A kind that is
named like a flow need not be listed: its module is the flow's. Any other exports its lines.
"""

import importlib
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from flows import catalog
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import newest_kind
from storage.artifacts.stream import read_part
from storage.errors import UsageError, check_version

MODULES = {
    "alignment": "mtcore.models.align.exporting",
    "alignment-model": "mtcore.models.align.model.kinds",
    "alignment-iteration": "mtcore.models.align.model.kinds",
    "cleaned": "mtcore.clean.stored",
    "corpus": "mtcore.corpus.trimming",
    "counts": "mtcore.models.count.exporting",
    "phrases": "mtcore.models.phrases.exporting",
    "lm": "mtcore.models.lm.formats.exporting",
    "kenlm": "mtcore.models.lm.kept",
    "perplexity": "mtcore.models.lm.formats.scored",
    "system": "mtcore.training.exporting",
    "text-processor": "mtcore.corpus.rawtext",
    "memory": "mtcore.translator.memory.stored",
    "glossary": "mtcore.translator.glossary.stored",
    "lessons": "mtcore.translator.lessons.book",
    "documents": "mtcore.projects.outcomes",
    "review": "mtcore.projects.review",
    "evaluation": "mtcore.training.evaluation.exporting",
    "classes": "mtcore.models.classes.model",
    "naive-bayes": "mtcore.toolkit.learners.bayes_model",
    "kmeans": "mtcore.toolkit.learners.kmeans_model",
    "regression": "mtcore.toolkit.learners.regression_model",
    "cells": "storage.cells.catalog",
    "grammar": "mtcore.toolkit.parse.grammar",
}


def module_of(kind: str | None) -> ModuleType | None:
    if kind in MODULES:
        return importlib.import_module(MODULES[kind])
    return catalog.load(kind) if kind in catalog.FLOWS else None


def open_any(url: str) -> Artifact:
    """The artifact at `url`, of whichever kind, if this release reads its format."""
    return Artifact.open(url, None, _version(newest_kind(url)))


def current(artifact: Artifact) -> Artifact:
    """A folder of versions stands for its current one."""
    return part_of(artifact, "current" if "current" in artifact.parts else None)


def part_of(artifact: Artifact, name: str | None) -> Artifact:
    if name is None:
        return artifact
    if name not in artifact.parts:
        known = ", ".join(artifact.parts) or "none"
        raise UsageError(f"{artifact.url} has no part '{name}'. Its parts are: {known}.")
    part = artifact.part(name, None)
    check_version(part.url, part.version, _version(part.kind))
    return part


def exports(artifact: Artifact) -> dict[str, Callable[..., Any]]:
    formats = dict(getattr(module_of(artifact.kind), "EXPORTS", {}))
    return formats or ({} if artifact.text is None else {"text": _lines})


def own_files(artifact: Artifact) -> list[str] | None:
    """The names of its files, if the result lies in the output folder under names of its own."""
    if artifact.kind == "job-output":
        return ["_SUCCESS", *artifact.statistics["parts"]]
    listing = getattr(module_of(artifact.kind), "own_files", None)
    return listing and listing(artifact)


def _version(kind: str | None) -> int:
    return getattr(module_of(kind), "VERSION", 1)


def _lines(artifact: Artifact) -> Iterator[bytes]:
    for part in artifact.text or []:
        yield from read_part(part)
