"""The models from which come a command's flags, its TOML keys and its form in the Prefect UI."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

if TYPE_CHECKING:
    from mtcore.corpus.text import Text
    from mtcore.mapreduce.engine import Engine

# In a field's annotation, this makes it an argument with no flag.
POSITIONAL = "positional"
SIZE_PATTERN = r"^\s*\d+(\.\d+)?\s*([kKmMgGtT]i?)?[bB]?\s*$"


def _absolute(url: str) -> str:
    from storage.fs.files import absolute

    return absolute(url)


def listed(value: Any) -> Any:
    """One value stands for a list of it."""
    return value if isinstance(value, list | tuple) else [value]


Url = Annotated[str, Field(min_length=1), AfterValidator(_absolute)]
Inputs = Annotated[list[Url], Field(min_length=1), BeforeValidator(listed)]
OptionalInputs = Annotated[list[Url], BeforeValidator(listed)]


class ToolParameters(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
        protected_namespaces=(),
    )

    @field_validator("encoding", check_fields=False)
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            " ".encode(name)
        except LookupError:
            raise ValueError("is not a known text encoding. Try utf-8, cp1252 or utf-16") from None
        return name


class Subcommand(NamedTuple):
    parameters: type[ToolParameters]
    run: Callable[[Any], int | None]
    example: str


class FlowParameters(ToolParameters):
    # Whether the runner locks `out` for the whole run, and clears old builds from it afterwards.
    claims_output: ClassVar[bool] = True

    out: Url = Field(title="Output folder", description="A new folder, or that of an earlier run.")
    workers: int | None = Field(
        None,
        ge=1,
        le=1024,
        title="Workers",
        description="Parallel workers on this machine. Default: its cores.",
    )
    memory: str | None = Field(
        None, pattern=SIZE_PATTERN, title="Memory", description="For each worker, such as 1GB."
    )
    scheduler: str | None = Field(
        None, title="Dask scheduler", description="The address of a running cluster to use."
    )
    scratch: Url | None = Field(
        None,
        title="Scratch folder",
        description="For spilled data. Every worker must reach it. Default: within the output.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input, such as cp1252.")


class PairParameters(FlowParameters):
    """A parallel corpus, as two sides or as one file of pairs."""

    source: OptionalInputs = Field(
        [],
        title="Source text",
        description="Files, folders or globs, one sentence a line. Needed unless pairs are given.",
    )
    target: OptionalInputs = Field(
        [], title="Target text", description="Its translation, line for line."
    )
    bitext: OptionalInputs = Field(
        [],
        title="Sentence pairs",
        description="Instead of the two sides: 'source ||| target' lines, TSV or TMX.",
    )
    columns: list[Annotated[int, Field(ge=1)]] = Field(
        [],
        title="TSV columns",
        description="The source's and the target's column, from 1, if there are more than two.",
    )
    source_lang: str | None = Field(
        None, title="Source language", description="A code such as de, for tokenizing and for TMX."
    )
    target_lang: str | None = Field(
        None, title="Target language", description="A code such as en, for tokenizing and for TMX."
    )

    @model_validator(mode="after")
    def _one_corpus(self) -> Self:
        if bool(self.source) != bool(self.target) or bool(self.source) == bool(self.bitext):
            raise ValueError("Give both --source and --target, or else --bitext")
        if self.columns and not (self.bitext and len(set(self.columns)) == len(self.columns) == 2):
            raise ValueError("--columns takes two different numbers, and goes with --bitext")
        return self

    def scan(self, engine: "Engine") -> "tuple[Text, Text]":
        from mtcore.corpus.bitext import scan_pairs

        languages = self.source_lang, self.target_lang
        return scan_pairs(
            engine, self.source, self.target, self.bitext, self.encoding, languages, self.columns
        )
