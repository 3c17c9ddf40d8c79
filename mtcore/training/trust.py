"""Fit a system's confidence on sentences that it has not learned."""

from collections.abc import Sequence

from mtcore.corpus.encoded import Block
from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import serve_tables
from mtcore.text.message import Message
from mtcore.translator import confidence
from mtcore.translator.confidence import Evidence
from mtcore.translator.decoding import blocks_to_decode, room_for
from mtcore.translator.path import Wanted
from mtcore.translator.system import System
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import Artifact

MOST_LINES, LEAST_LINES = 400, 20


def fit_confidence(
    engine: Engine, system: Artifact, dev: Sequence[Text], prepared: bool = False
) -> Evidence | None:
    """`dev` is a source and its reference. None if it has too few lines."""
    if dev[0].lines < LEAST_LINES:
        return None
    with serve_tables(engine, System(system).tables(), "auto") as serving:
        room = room_for(engine, serving.in_parts)
        translator = Translator(system, room, prepared, exact_matches=False, lessons=False)
        scored = blocks_to_decode(engine, dev[:2], 0, translator.decoder.bulk).map(
            serving.wrap(_score_block), engine.share(translator), -(-dev[0].lines // MOST_LINES)
        )
        rows = [row for block in engine.gather(scored, "Fitting confidence") for row in block]
    return confidence.fit(*zip(*rows, strict=True)) if len(rows) >= LEAST_LINES else None


def _score_block(block: Block, translator: Translator, step: int) -> list[tuple[Evidence, float]]:
    first = -block.first_line % step
    return scored(translator, *(side.to_strings()[first::step] for side in block.sides))


def scored(
    translator: Translator, sources: Sequence[str], references: Sequence[str]
) -> list[tuple[Evidence, float]]:
    """The evidence and the chrF of each plain text that the models translate."""
    from sacrebleu.metrics import CHRF

    items = translator.path().follow(list(map(Message, sources)), Wanted(), lambda _: "A dev line")
    metric = CHRF()
    return [
        (item.evidence, metric.sentence_score(item.translations[0].text, [reference]).score)
        for item, reference in zip(items, references, strict=True)
        if item.evidence.get("letters") and reference.strip()
    ]
