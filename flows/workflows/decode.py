"""The `decode` flow."""

from flows.cli.summary import Summary
from flows.parameters.decode import Parameters
from mtcore.corpus.text import scan
from mtcore.mapreduce.engine import Engine
from mtcore.system.artifact import System
from mtcore.system.decoding import DecodeSettings, decode_text


def run(parameters: Parameters, engine: Engine) -> Summary:

    system = System.open(parameters.model).artifact
    text = scan(engine, parameters.input, parameters.encoding)
    settings = DecodeSettings(
        parameters.nbest,
        not parameters.derivations,
        parameters.links,
        parameters.tables,
        parameters.unknown,
    )
    options = parameters.translator_options()
    artifact = decode_text(engine, system, text, parameters.out, settings, **options)
    facts = {"Lines": f"{text.lines:,}", "Tables": artifact.statistics["tables"]}
    if matches := artifact.statistics["memory_lines"]:
        facts["From the memory"] = f"{matches:,}"
    return Summary(artifact, facts=facts, next_command=["mtflows", "export", parameters.out])
