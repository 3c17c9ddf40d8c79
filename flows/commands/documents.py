"""The `documents` flow."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.approved import ApprovedParameters
from flows.flags.base import FlowParameters, Inputs, Url
from flows.flags.confidence import ConfidenceParameters
from mtcore.formats.table import DOCUMENTS

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(ConfidenceParameters, ApprovedParameters, FlowParameters):
    """Translate a folder of documents. A second run translates only the files that changed."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    input: Inputs = Field(
        title="Documents",
        description=f"Folders, files or globs: {DOCUMENTS}.",
    )


EXAMPLE = "mtflows documents --model runs/en-de --input site/en --out site/de"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.formats.filling import described
    from mtcore.projects.folder import translate_folder
    from mtcore.projects.outcomes import outcomes
    from mtcore.translator.decoding import room_for
    from mtcore.translator.translator import Translator

    room, options = room_for(engine, in_parts=False), parameters.translator_options()
    translator = Translator(parameters.model, room, **options)
    artifact = translate_folder(
        engine,
        translator,
        parameters.input,
        parameters.out,
        parameters.encoding,
        parameters.min_confidence,
    )
    found, totals = outcomes(artifact), dict[str, Counter[str]]()
    facts = {
        each.name: each.status if each.status in ("unchanged", "failed") else each.detail
        for each in found
    }
    for each in found:
        if each.counts and each.status in ("translated", "unchanged"):
            for title, counts in each.counts.items():
                totals.setdefault(title, Counter()).update(counts)
    facts["Files"] = described(Counter[str](each.status for each in found))
    facts |= {title: described(counts) for title, counts in totals.items() if counts}
    failures = [each.detail for each in found if each.status == "failed"]
    heading = f"{len(failures):,} file(s) could not be translated. The others are done."
    return Summary(artifact, facts, failure="\n".join([heading, *failures]) if failures else "")
