"""The `documents` flow."""

import logging

from flows.cli.summary import Summary
from flows.parameters.documents import Parameters
from mtcore.documents.folder import outcomes, translate_folder
from mtcore.mapreduce.engine import Engine
from mtcore.system.decoding import room_for
from mtcore.system.translator import Translator
from storage.errors import InputError


def run(parameters: Parameters, engine: Engine) -> Summary:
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
