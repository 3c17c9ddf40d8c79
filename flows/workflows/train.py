"""The `train` flow."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.parameters import OptionalInputs, PairParameters
from flows.summary import Summary

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from mtcore.training import TrainingData, TrainSettings
    from storage.artifact import Artifact

# Raw text of more stored bytes than this repays starting worker processes to tokenize it.
_MUCH_RAW_TEXT = 4 << 20


class Parameters(PairParameters):
    """Train a phrase-based translation system from a parallel corpus, then tune and test it."""

    tokenized: bool = Field(
        False,
        title="Already tokenized",
        description="Take the text as it is, with no tokenizing or truecasing.",
    )
    dev_source: OptionalInputs = Field(
        [], title="Dev source", description="Text to tune on. Default: a part of the corpus."
    )
    dev_target: OptionalInputs = Field(
        [], title="Dev reference", description="The dev source's translation, line for line."
    )
    test_source: OptionalInputs = Field(
        [], title="Test source", description="Text to translate and score at the end."
    )
    test_target: OptionalInputs = Field(
        [], title="Test reference", description="The test source's translation, line for line."
    )
    lm_text: OptionalInputs = Field(
        [], title="More target text", description="Trains a second language model."
    )
    lm_order: int = Field(
        5, ge=1, le=10, title="Language model order", description="Words in its longest n-gram."
    )
    max_length: int = Field(
        100,
        ge=1,
        le=400,
        title="Longest sentence",
        description="A pair with more words on a side is left out of parallel training.",
    )
    tune: bool = Field(True, title="Tune", description="Tune the weights on the dev set.")
    seed: int = Field(1, ge=0, title="Seed", description="Seeds the tuning.")

    @model_validator(mode="after")
    def _whole_sets(self) -> Self:
        for name in ("dev", "test"):
            if bool(getattr(self, f"{name}_source")) != bool(getattr(self, f"{name}_target")):
                raise ValueError(f"Give both --{name}-source and --{name}-target, or neither")
        return self


EXAMPLE = (
    "mtflows train --source train.de --target train.en --source-lang de --target-lang en \\\n"
    "  --dev-source dev.de --dev-target dev.en --out runs/de-en"
)


def run(parameters: Parameters, engine: "Engine") -> Summary:
    from mtcore.training import train_system

    data = read_data(parameters, engine)
    system = train_system(engine, data, parameters.out, settings_of(parameters))
    command = ["mtflows", "translate", "--model", parameters.out]
    return Summary(system, facts_of(system), command)


def read_data(parameters: Parameters, engine: "Engine") -> "TrainingData":
    """Every input is read and checked here, before any training."""
    from mtcore.corpus.lines import stored_bytes
    from mtcore.corpus.text import scan, scan_parallel
    from mtcore.training import TrainingData

    p = parameters
    if (
        not p.tokenized
        and stored_bytes(p.source + p.target + p.bitext + p.lm_text) > _MUCH_RAW_TEXT
    ):
        engine.use_processes()
    dev, test = (
        scan_parallel(engine, sides, p.encoding) if sides[0] else []
        for sides in ([p.dev_source, p.dev_target], [p.test_source, p.test_target])
    )
    lm_text = scan(engine, p.lm_text, p.encoding) if p.lm_text else None
    return TrainingData(*p.scan(engine), dev, test, lm_text)


def settings_of(parameters: Parameters) -> "TrainSettings":
    from mtcore.lm.settings import LmSettings
    from mtcore.training import TrainSettings
    from mtcore.tune.tuning import TuneSettings

    return TrainSettings(
        tokenized=parameters.tokenized,
        source_lang=_language(parameters.source_lang),
        target_lang=_language(parameters.target_lang),
        max_length=parameters.max_length,
        lm=LmSettings(order=parameters.lm_order),
        tuning=TuneSettings(seed=parameters.seed) if parameters.tune else None,
    )


def _language(tag: str | None) -> str:
    """The language of a tag such as pt-BR. English has the tokenizer's default rules."""
    return (tag or "en").lower().replace("_", "-").partition("-")[0]


def facts_of(system: "Artifact") -> dict[str, str]:
    statistics, corpus = system.statistics, system.statistics["corpus"]
    facts = {"Pairs trained on": f"{corpus['training_pairs']:,} of {corpus['pairs']:,}"}
    for label, name in (
        ("With an empty side", "empty_pairs"),
        ("Too long", "long_pairs"),
        ("Too uneven", "uneven_pairs"),
        ("Set aside as a dev set", "held_out_pairs"),
    ):
        if corpus[name]:
            facts[label] = f"{corpus[name]:,}"
    if "tuning" in statistics:
        facts["Dev BLEU"] = f"{statistics['tuning']['bleu']:.2f}"
    else:
        facts["Weights"] = "the defaults, not tuned"
    for name, metric in statistics.get("test", {}).items():
        facts[f"Test {name}"] = f"{metric['score']:.2f}"
    return facts
