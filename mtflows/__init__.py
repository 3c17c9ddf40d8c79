"""The public Python API. Each name is imported when it is first used."""

import importlib.util
from pathlib import Path
from typing import Any

_HOMES = {
    "Aligner": "mtcore.models.align.api",
    "Answer": "mtcore.text.message",
    "Message": "mtcore.text.message",
    "alignment_score": "mtcore.models.align.api",
    "Cell": "storage.cells.model",
    "CellTable": "storage.cells.table",
    "Family": "storage.cells.model",
    "PhraseCells": "mtcore.models.phrases.cells",
    "tablet_servers": "storage.tablet_servers.session",
    "Engine": "mtcore.mapreduce.engine",
    "increment": "mtcore.toolkit.jobs.task",
    "input_file": "mtcore.toolkit.jobs.task",
    "Job": "mtcore.toolkit.jobs.job",
    "JobResult": "mtcore.toolkit.jobs.running",
    "JobSettings": "mtcore.toolkit.jobs.job",
    "run_job": "mtcore.toolkit.jobs.running",
    "side_file": "mtcore.toolkit.jobs.task",
    "StreamingJob": "mtcore.toolkit.jobs.job",
    "Translation": "mtcore.translator.translation",
    "Translator": "mtflows.translator",
    "Lesson": "mtcore.translator.lessons.summary",
    "Match": "mtcore.translator.memory.matching",
    "LanguageModel": "mtcore.models.lm.api",
    "MtflowsError": "storage.errors",
    "State": "mtcore.models.lm.api",
}

__all__ = sorted(_HOMES)


def _check_not_shadowed(package: str) -> None:
    """Python has one module of each name, and looks in the working folder first."""
    spec = importlib.util.find_spec(package)
    found = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    ours = Path(__file__).resolve().parent.with_name(package) / "__init__.py"
    if found and Path(found).resolve() != ours:
        raise ImportError(
            f"{found} is in the way of mtflows's own package '{package}'. "
            "Rename it, or run Python from another folder."
        )


_check_not_shadowed("mtcore")
_check_not_shadowed("storage")


def __getattr__(name: str) -> Any:
    if name == "stages":
        return importlib.import_module("mtflows.stages")
    if name not in _HOMES:
        raise AttributeError(f"module 'mtflows' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
