"""The parameters of `localize`."""

import os
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from mtcore.mapreduce.parameters import RunParameters, Url, listed

_Texts = Annotated[list[str], BeforeValidator(listed)]


class LocalizeParameters(RunParameters):
    """Fill a project's missing translations in place, with systems trained on its approved ones."""

    project: Url = Field(title="Project", description="Its folder, on this machine.")
    source_lang: str = Field("en", title="Source language", description="A tag such as en.")
    target_lang: _Texts = Field(
        [],
        title="Target languages",
        description="Tags such as de. One that the project lacks is added. Default: all it has.",
    )
    base: str | None = Field(
        None,
        title="Neural base",
        description="A pretrained model to build on, as for train. It needs no approved "
        "translations. {language} in its name stands for each target language.",
    )
    glossary: Url | None = Field(
        None,
        title="Glossary",
        description="Terms that must be used, as TSV, CSV or TBX with the languages named. "
        "{language} in its name stands for each target language.",
    )
    min_confidence: float = Field(
        0,
        ge=0,
        le=100,
        title="Least confidence",
        description="From 0 to 100. Leave a message with less confidence for a person.",
    )
    dry_run: bool = Field(
        False, title="Dry run", description="Make the review list, and leave the project as it is."
    )
    files: _Texts = Field(
        [],
        title="File patterns",
        description="In place of the conventions, such as 'locales/{language}/*.json' or "
        "'app.json -> i18n/{language}.json'.",
    )
    exclude: _Texts = Field(
        [], title="Exclude", description="Files and folders to leave alone, as in .gitignore."
    )

    @field_validator("source_lang", "target_lang")
    @classmethod
    def _tags(cls, given: str | list[str]) -> str | list[str]:
        from mtcore.text.languages import normalize

        return normalize(given) if isinstance(given, str) else list(map(normalize, given))

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.source_lang in self.target_lang:
            raise ValueError(f"{self.source_lang} is both --source-lang and --target-lang")
        if f"{os.path.realpath(self.project)}/".startswith(f"{os.path.realpath(self.out)}/"):
            raise ValueError("--project lies in --out. Choose a folder of its own for --out")
        return self
