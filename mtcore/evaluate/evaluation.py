"""Scores translations against references, as a map over blocks of lines."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import sacrebleu

from mtcore.corpus.text import Text
from mtcore.evaluate.exporting import KIND, VERSION
from mtcore.evaluate.metrics import EvaluationSettings, Metrics, Statistics
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact, Draft
from storage.errors import InputError, UsageError

__all__ = ["EvaluationSettings", "evaluate"]

BLOCK_LINES = 2000
# TER's search for shifts takes minutes on a line of this many words.
LONGEST_LINE = 5000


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
        )


def _statistics(
    span: tuple[int, int], outputs: list[Text], references: list[Text], settings: EvaluationSettings
) -> list[Statistics]:
    metrics = Metrics(settings, len(references))
    wanted = [_read(text, *span) for text in references]
    return [metrics.statistics(_read(text, *span), wanted) for text in outputs]


def _read(text: Text, start: int, stop: int) -> list[str]:
    lines = text.read(start, stop).to_strings()
    for number, line in enumerate(lines, start):
        if len(line.split(maxsplit=LONGEST_LINE)) > LONGEST_LINE:
            raise InputError(
                f"{text.locate(number)} has over {LONGEST_LINE:,} words. Give one sentence a line."
            )
    return lines
