"""Scores translations against references, as a map over blocks of lines."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np
import sacrebleu

from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.training.evaluation.exporting import KIND, VERSION
from mtcore.training.evaluation.metrics import (
    LONGEST_TER_LINE,
    EvaluationSettings,
    Metrics,
    Statistics,
)
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.errors import InputError, UsageError

__all__ = ["EvaluationSettings", "evaluate"]

BLOCK_LINES = 2000
_SCRIPT_LINES = 200  # of the references, which tell their script

log = logging.getLogger("mtflows")


def evaluate(
    engine: Engine,
    translations: Text,
    references: Sequence[Text],
    out: str,
    settings: EvaluationSettings = EvaluationSettings(),  # noqa: B008
    baseline: Text | None = None,
) -> Artifact:
    """BLEU, chrF and TER, and with a `baseline` whether each difference is significant."""
    outputs = [translations] if baseline is None else [translations, baseline]
    texts, lines = [*outputs, *references], translations.lines
    if not references:
        raise UsageError("Evaluation needs at least one reference.")
    for text in texts:
        if not 0 < text.lines == lines:
            raise InputError(
                f"There are {lines:,} translations, but a reference or the baseline has "
                f"{text.lines:,} lines. All must have text, and match line for line."
            )
    settings = settings.suited_to(references[0].read(0, min(lines, _SCRIPT_LINES)).to_strings())

    def build(draft: Draft) -> None:
        size = min(BLOCK_LINES, -(-lines // engine.slots))
        spans = [(start, min(start + size, lines)) for start in range(0, lines, size)]
        scored = engine.bag(spans).map(_statistics, outputs, list(references), settings)
        system, *other = [
            {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
            for blocks in zip(*engine.gather(scored, "Evaluating"), strict=True)
        ]
        report = Metrics(settings, len(references)).report(system, other[0] if other else None)
        draft.statistics |= {"lines": lines, "metrics": report}
        if left_out := np.flatnonzero(np.isnan(system["TER"][:, 0])).tolist():
            log.warning(
                "TER takes lines of up to %d words, and leaves out %s that are longer, the first "
                "at line %s. BLEU and chrF cover all lines.",
                LONGEST_TER_LINE,
                f"{len(left_out):,}",
                f"{left_out[0] + 1:,}",
            )

    parameters = {"references": len(references), "sacrebleu": sacrebleu.__version__}
    with engine.output(out):
        return engine.stage(
            "evaluate",
            out,
            kind=KIND,
            version=VERSION,
            parameters=dataclasses.asdict(settings) | parameters,
            inputs=[text.fingerprint for text in texts],
            build=build,
            revision=2,
        )


def _statistics(
    span: tuple[int, int], outputs: list[Text], references: list[Text], settings: EvaluationSettings
) -> list[Statistics]:
    given, wanted = (
        [text.read(*span).to_strings() for text in texts] for texts in (outputs, references)
    )
    return Metrics(settings, len(references)).statistics(given, wanted)
