"""The parameters of `train` and of `Translator.train`."""

import itertools
from typing import Literal, Self

from pydantic import Field, model_validator

from mtcore.corpus.parameters import PairParameters
from mtcore.mapreduce.parameters import OptionalInputs, Url
from mtcore.training.tuning.settings import MetricName


class TrainParameters(PairParameters):
    """Train a phrase-based translation system from a parallel corpus, then tune and test it."""

    base: str | None = Field(
        None,
        title="Neural base",
        description="A pretrained translation model to build on, by its name on the Hugging Face "
        "Hub or as a folder. With both languages given, it needs no corpus.",
    )
    tokenized: bool = Field(
        False,
        title="Already tokenized",
        description="Take the text as it is, with no tokenizing or truecasing.",
    )
    clean: bool = Field(
        False,
        title="Clean first",
        description="Train only on the pairs that `clean` keeps.",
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
    background: OptionalInputs = Field(
        [],
        title="Background pairs",
        description="Further corpora, in any form that --bitext takes. Tuning decides how much "
        "they count beside your own, and they stay out of the memory.",
    )
    background_source: OptionalInputs = Field(
        [], title="Background source", description="The source side of further corpora."
    )
    background_target: OptionalInputs = Field(
        [], title="Background target", description="Its translation, line for line."
    )
    lm_text: OptionalInputs = Field(
        [], title="More target text", description="Trains a second language model."
    )
    glossary: Url | None = Field(
        None,
        title="Glossary",
        description="Terms that the system must always use, as TSV, CSV or TBX.",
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
    unknown: Literal["copy", "split"] = Field(
        "split",
        title="Unknown words",
        description="Copy them, or split them into known words unless they look like names.",
    )
    effort: Literal["normal", "high"] = Field(
        "normal",
        title="Effort",
        description="high adds an operation sequence model and three small neural models. It "
        "translates better, and takes several times as long to train and to translate. With "
        "--base, it fine-tunes that model instead.",
    )
    tune: bool = Field(True, title="Tune", description="Tune the weights on the dev set.")
    metric: MetricName = Field(
        "bleu",
        title="Metric",
        description="What to tune for and to compare versions by. chrf is chrF++, the better "
        "guide where words are long and rare.",
    )
    seed: int = Field(1, ge=0, title="Seed", description="Seeds the tuning.")
    update: bool = Field(
        False,
        title="Update",
        description="Add only the new pairs to the system in the output folder, which is several "
        "times quicker. If that cannot be done, say why and train anew.",
    )
    keep_versions: int | None = Field(
        None,
        ge=1,
        title="Versions to keep",
        description="Make the output a folder of versions. Each run adds one, and makes it the "
        "current one unless its dev score falls.",
    )
    margin: float = Field(
        0.5,
        ge=0,
        title="Promotion margin",
        description="How far the dev score may fall for a new version to become current.",
    )

    @model_validator(mode="after")
    def _whole_sets(self) -> Self:
        for name in ("dev", "test", "background"):
            if bool(getattr(self, f"{name}_source")) != bool(getattr(self, f"{name}_target")):
                raise ValueError(f"Give both --{name}-source and --{name}-target, or neither")
        return self

    @property
    def may_lack_corpus(self) -> bool:
        return bool(self.base)

    @model_validator(mode="after")
    def _fit_for_base(self) -> Self:
        if self.base and self.tokenized:
            raise ValueError("A neural model reads raw text. Leave out --tokenized, or --base")
        if self.base and not self.has_corpus:
            if not (self.source_lang and self.target_lang):
                raise ValueError("With no corpus, --base needs --source-lang and --target-lang")
            given = [self.effort == "high", self.clean, self.background, self.background_source]
            for flag in itertools.compress(["effort high", "clean", *["background"] * 2], given):
                raise ValueError(f"--{flag} needs a corpus: --source and --target, or --bitext")
        return self
