"""The `phrases` flow."""

from flows.cli.summary import Summary
from flows.parameters.phrases import Parameters
from mtcore.corpus.encoded import encode
from mtcore.corpus.text import scan_parallel
from mtcore.mapreduce.engine import Engine
from mtcore.phrases.building import build_phrase_table
from mtcore.phrases.settings import LONGEST_SENTENCE, PhraseSettings


def run(parameters: Parameters, engine: Engine) -> Summary:

    sides = [parameters.source, parameters.target, parameters.links]
    source, target, links = scan_parallel(engine, sides, parameters.encoding)
    settings = PhraseSettings(
        **parameters.model_dump(include=set[str](PhraseSettings.__match_args__))
    )
    artifact = build_phrase_table(
        engine, encode(engine, source), encode(engine, target), links, parameters.out, settings
    )
    counted = {
        "Sentence pairs": "sentence_pairs",
        "Left out, with an empty side": "empty_pairs",
        f"Left out, over {LONGEST_SENTENCE} words": "long_pairs",
        "Source phrases": "source_phrases",
        "Phrase pairs": "pairs",
    }
    statistics = artifact.statistics
    facts = {label: f"{statistics[name]:,}" for label, name in counted.items() if statistics[name]}
    return Summary(artifact, facts=facts, next_command=["mtflows", "export", parameters.out])
