"""The `shrink` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.cli.summary import Summary
from flows.flags.base import SIZE_PATTERN, FlowParameters, OptionalInputs, Url

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Prune a system to a size that can be shipped, and tune it again if it has a dev set."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    max_size: str = Field(
        pattern=SIZE_PATTERN, title="Largest size", description="Of all its files, such as 30MB."
    )
    dev_source: OptionalInputs = Field(
        [], title="Dev source", description="Text to tune on. Default: the system's own dev set."
    )
    dev_target: OptionalInputs = Field(
        [], title="Dev reference", description="The dev source's translation, line for line."
    )

    @model_validator(mode="after")
    def _whole_set(self) -> Self:
        if bool(self.dev_source) != bool(self.dev_target):
            raise ValueError("Give both --dev-source and --dev-target, or neither")
        return self


EXAMPLE = "mtflows shrink --model runs/de-en --max-size 30MB --out runs/de-en-small"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from dask.utils import parse_bytes

    from flows.report.contents import tuning_curve
    from mtcore.corpus.text import scan_parallel
    from mtcore.training.direction import check_direction, known_words
    from mtcore.training.shrinking import shrink_system, stored_bytes
    from mtcore.training.tuning.rounds import check_dev_set
    from mtcore.translator.system import System

    system, dev = System.open(parameters.model), []
    if parameters.dev_source:
        sides = [parameters.dev_source, parameters.dev_target]
        dev = scan_parallel(engine, sides, parameters.encoding)
        check_dev_set(dev[0], dev[1:])
        check_direction("dev", dev, *known_words(system.artifact))
    most = parse_bytes(parameters.max_size)
    small, is_tuned = shrink_system(engine, system, most, parameters.out, dev)
    pairs = [each.part("phrases", None).statistics["pairs"] for each in (small, system.artifact)]
    facts = {
        "Size on disk": f"{stored_bytes(small) / 1e6:.2f} MB",
        "Phrase pairs": "{:,} of {:,}".format(*pairs),
    }
    if is_tuned:
        label, scores = tuning_curve(small.statistics["tuning"])
        facts[f"Dev {label}"] = f"{max(scores):.2f}"
    else:
        facts["Weights"] = "as they were, not tuned again"
    return Summary(small, facts, ["mtflows", "translate", "--model", parameters.out])
