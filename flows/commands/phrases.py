"""The `phrases` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Extract and score a phrase table, with reordering scores, from word-linked parallel text."""

    source: Inputs = Field(title="Source text", description="Tokenized, a sentence a line.")
    target: Inputs = Field(title="Target text", description="Its translation, line for line.")
    links: Inputs = Field(
        title="Word links", description="Pharaoh links (0-0 1-2, source first), or align's --out."
    )
    max_length: int = Field(
        7, ge=1, le=20, title="Longest phrase", description="Words on either side of a pair."
    )
    smoothing: Literal["none", "good-turing", "kneser-ney"] = Field(
        "good-turing", title="Smoothing", description="How rare pairs are discounted."
    )
    reordering: Literal["word", "hierarchical"] = Field(
        "word",
        title="Reordering",
        description="Whether a pair's orientation is against single links or whole blocks.",
    )
    limit: int = Field(
        0,
        ge=0,
        title="Translations",
        description="Keep this many for each source phrase, the most frequent. 0 keeps all.",
    )
    count_bins: bool = Field(
        False, title="Count bins", description="Add scores that tell how rare each pair is."
    )
    prune: bool = Field(
        False,
        title="Prune",
        description="As train does: drop the pairs of a large corpus that are least likely to be "
        "used, and round the lexical weights.",
    )


EXAMPLE = (
    "mtflows phrases --source train.de --target train.en --links runs/align --out runs/phrases"
)


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.encoded import encode
    from mtcore.corpus.text import scan_parallel
    from mtcore.models.phrases.building import build_phrase_table
    from mtcore.models.phrases.settings import LONGEST_SENTENCE, PhraseSettings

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
