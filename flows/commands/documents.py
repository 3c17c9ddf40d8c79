"""The `documents` flow."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.approved import ApprovedParameters
from flows.flags.base import FlowParameters, Inputs, Url
from mtcore.formats.table import DOCUMENTS
from storage.errors import InputError

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(ApprovedParameters, FlowParameters):
    """Translate a folder of documents. A second run translates only the files that changed."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    input: Inputs = Field(
        title="Documents",
        description=f"Folders, files or globs: {DOCUMENTS}.",
    )


EXAMPLE = "mtflows documents --model runs/en-de --input site/en --out site/de"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.projects.folder import outcomes, translate_folder
    from mtcore.translator.decoding import room_for
    from mtcore.translator.translator import Translator

    room, options = room_for(engine, in_parts=False), parameters.translator_options()
    translator = Translator(parameters.model, room, **options)
    artifact = translate_folder(
        engine, translator, parameters.input, parameters.out, parameters.encoding
    )
    found = outcomes(artifact)
    facts = {
        each.name: each.status if each.status in ("unchanged", "failed") else each.detail
        for each in found
    }
    facts["Files"] = ", ".join(f"{n:,} {status}" for status, n in artifact.statistics.items())
    summary = Summary(artifact, facts)
    if failures := [each.detail for each in found if each.status == "failed"]:
        for line in summary.lines():
            logging.getLogger("mtflows").info("%s", line)
        heading = f"{len(failures):,} file(s) could not be translated. The others are done."
        raise InputError("\n".join([heading, *failures]))
    return summary
