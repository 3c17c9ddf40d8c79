"""Every flow as a function, whose keywords are the flow's flags with underscores.

    from mtflows import stages

    cleaned = stages.clean(bitext="crawl.tsv", out="runs/clean")
    system = stages.train(bitext=cleaned, out="runs/system")

The functions are made from the commands' parameters. So is `stages.pyi`, for editors.
"""

from collections.abc import Callable
from typing import Any

from mtflows import signatures
from mtflows.inner import flows_module
from mtflows.result import Result

_FLOWS = {name.replace("-", "_"): name for name in flows_module("catalog").FLOWS}

__all__ = ["Result", *_FLOWS]


def __getattr__(name: str) -> Callable[..., Result]:
    if name not in _FLOWS:
        raise AttributeError(f"module 'mtflows.stages' has no attribute {name!r}")

    def stage(**keywords: Any) -> Result:
        summary = flows_module("calling").call(_FLOWS[name], keywords)
        return Result.of(summary.artifact, summary.facts, summary.output)

    stage.__name__ = stage.__qualname__ = name
    stage.__doc__ = signatures.docstring(_FLOWS[name])
    stage.__signature__ = signatures.signature(_FLOWS[name])  # type: ignore[attr-defined]
    return globals().setdefault(name, stage)


def __dir__() -> list[str]:
    return __all__
