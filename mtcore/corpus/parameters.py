"""The parameters that name a parallel corpus."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from mtcore.mapreduce.parameters import CheckedParameters, OptionalInputs, RunParameters

if TYPE_CHECKING:
    from mtcore.corpus.bitext import Bitext
    from mtcore.formats.tables.pairs import Choice
    from mtcore.mapreduce.engine import Engine


SourceFiles = Annotated[
    OptionalInputs,
    Field(
        title="Source files",
        description="Instead of pairs: a file or folder of messages or documents. Messages pair "
        "by key, and sentences by alignment.",
    ),
]
TargetFiles = Annotated[
    OptionalInputs, Field(title="Translated files", description="The translation of those.")
]


class FieldParameters(CheckedParameters):
    """The fields of a table that hold a pair, where its header does not tell."""

    source_field: str | None = Field(
        None,
        title="Source field",
        description="Of JSONL, Parquet or CSV. Default: the one named source, or by its language.",
    )
    target_field: str | None = Field(
        None, title="Target field", description="Likewise. One within another is written a.b."
    )

    @model_validator(mode="after")
    def _two_fields(self) -> Self:
        fields = [self.source_field, self.target_field]
        if any(fields) and not (all(fields) and fields[0] != fields[1]):
            raise ValueError("Give two different names as --source-field and --target-field")
        if any(fields) and (getattr(self, "columns", None) or not getattr(self, "bitext", None)):
            raise ValueError("--source-field goes with --bitext, in place of --columns")
        return self

    def choice(self, binding: bool = True) -> "Choice":
        from mtcore.formats.tables.pairs import Choice

        fields = tuple(filter(None, (self.source_field, self.target_field)))
        return Choice(getattr(self, "columns", None) or (), fields, binding)


class PairParameters(FieldParameters, RunParameters):
    """A parallel corpus: two sides, files of pairs, or files that translate each other."""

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
        description="Instead of the two sides: PO, MO, XLIFF, TMX, CSV, TSV, JSONL, Parquet or "
        "'source ||| target' lines, as files or a folder.",
    )
    source_files: SourceFiles = Field([])
    target_files: TargetFiles = Field([])
    columns: list[Annotated[int, Field(ge=1)]] = Field(
        [],
        title="Columns",
        description="The source's and the target's column, from 1, if there are more than two.",
    )
    source_lang: str | None = Field(
        None, title="Source language", description="A tag such as de. Default: the files' own."
    )
    target_lang: str | None = Field(
        None, title="Target language", description="A tag such as en. Default: the files' own."
    )

    @field_validator("source_lang", "target_lang")
    @classmethod
    def _tag(cls, given: str | None) -> str | None:
        from mtcore.text.languages import normalize

        return normalize(given) if given else None

    @property
    def corpus_inputs(self) -> list[str]:
        return self.source + self.target + self.bitext + self.source_files + self.target_files

    @property
    def has_corpus(self) -> bool:
        return bool(self.corpus_inputs)

    @property
    def may_lack_corpus(self) -> bool:
        return False

    @model_validator(mode="after")
    def _one_corpus(self) -> Self:
        if self.may_lack_corpus and not self.has_corpus:
            return self
        if self.source_files or self.target_files:
            others = self.source or self.target or self.bitext
            if others or not (self.source_files and self.target_files):
                raise ValueError("Give both --source-files and --target-files, and no other pairs")
        elif bool(self.source) != bool(self.target) or bool(self.source) == bool(self.bitext):
            raise ValueError("Give both --source and --target, or else --bitext")
        if self.columns and not (self.bitext and len(set(self.columns)) == len(self.columns) == 2):
            raise ValueError("--columns takes two different numbers, and goes with --bitext")
        return self

    def read(self, engine: "Engine", tagged: bool = True, **options: Any) -> "Bitext":
        """Without `tagged`, as for tokenized text, a memory's inline codes become spaces."""
        from mtcore.corpus.bitext import scan_pairs

        languages, sides = (self.source_lang, self.target_lang), (self.source, self.target)
        if self.source_files:
            from mtcore.corpus.paired.reading import scan_file_pairs

            sides = self.source_files, self.target_files
            for_cleaning = options.get("for_cleaning", False)
            return scan_file_pairs(engine, *sides, languages, self.encoding, tagged, for_cleaning)
        return scan_pairs(
            engine,
            *sides,
            self.bitext,
            self.encoding,
            languages,
            self.choice(),
            tagged,
            **options,
        )
