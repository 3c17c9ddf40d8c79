"""Confidence for a corpus too small to spare a dev set, from a trial without some of its pairs."""

from collections.abc import Mapping, Sequence

from mtcore.corpus.text import Text, text_of
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.settings import LmSettings
from mtcore.training.domains import train_domain
from mtcore.training.trust import fit_confidence
from mtcore.translator.system import Design, create_system
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.fs import files

KIND = "trial"
LEAST_PAIRS, MOST_PAIRS = 300, 5000
_ONE_IN = 7  # pairs is left out


def try_out(
    engine: Engine,
    given: Sequence[Text],
    aligned: Sequence[Text],
    parts: Mapping[str, Artifact],
    design: Design,
    settings: LmSettings,
    out: str,
) -> Artifact:
    """Its statistics have the "confidence" of a system of these `parts`.

    `given` are the two sides as text, and `aligned` their tokens and links.
    """

    def build(draft: Draft) -> None:
        sides, rest = (
            [text.read(0, text.lines).to_strings() for text in texts] for texts in (given, aligned)
        )
        held = [row for row in range(0, len(sides[0]), _ONE_IN) if rest[0][row]]
        # The memory will answer a source that recurs, so none of its copies may stay.
        unseen = {sides[0][row] for row in held}
        kept = [row for row, source in enumerate(sides[0]) if source not in unseen]
        if len(kept) < len(sides[0]) // 2:
            return
        texts = [text_of(engine, [lines[row] for row in kept]) for lines in rest]
        phrases, lm = train_domain(engine, "trial", texts, out, settings).values()
        others = {name: part for name, part in parts.items() if name not in ("phrases", "lm0")}
        system = create_system(engine, files.join(out, "system"), phrases, [lm], design, others)
        dev = [text_of(engine, [lines[row] for row in held]) for lines in sides]
        draft.statistics["confidence"] = fit_confidence(engine, system, dev)

    return engine.stage(
        "trial",
        out,
        kind=KIND,
        version=1,
        parameters={"parts": list(parts)},
        inputs=[part.fingerprint for part in parts.values()],
        build=build,
    )
