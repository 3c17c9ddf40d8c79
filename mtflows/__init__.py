"""The public Python API. Each name is imported when it is first used."""

import importlib.util
from pathlib import Path
from typing import Any

_HOMES = {
    "Aligner": "mtcore.align.api",
    "alignment_score": "mtcore.align.api",
    "Cell": "storage.cells.model",
    "CellTable": "storage.cells.table",
    "Family": "storage.cells.model",
    "PhraseCells": "mtcore.phrases.cells",
    "tablet_servers": "storage.serving.session",
    "Engine": "mtcore.mapreduce.engine",
    "increment": "mtcore.jobs.task",
    "input_file": "mtcore.jobs.task",
    "Job": "mtcore.jobs.job",
    "JobResult": "mtcore.jobs.running",
    "JobSettings": "mtcore.jobs.job",
    "run_job": "mtcore.jobs.running",
    "side_file": "mtcore.jobs.task",
    "StreamingJob": "mtcore.jobs.job",
    "Translation": "mtcore.system.translator",
    "Translator": "mtcore.system.translator",
    "Lesson": "mtcore.system.lessons.teaching",
    "Match": "mtcore.system.memory.matching",
    "LanguageModel": "mtcore.lm.api",
    "MtflowsError": "storage.errors",
    "State": "mtcore.lm.api",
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
    if name not in _HOMES:
        raise AttributeError(f"module 'mtflows' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
