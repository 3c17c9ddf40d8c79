"""The flags that say where a language model's text is, and what it is cut into."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from flows.flags.base import ToolParameters, Url

if TYPE_CHECKING:
    from mtcore.corpus.units import Cutting


class UnitParameters(ToolParameters):
    units: Literal["words", "characters"] | None = Field(
        None,
        title="Units",
        description="What a token is. Default: words, or what the model was trained on.",
    )
    sentencepiece: Url | None = Field(
        None, title="SentencePiece model", description="Cut raw text into this model's pieces."
    )
    normalize: Literal["ccnet"] | None = Field(
        None,
        title="Normalize",
        description="First drop case and accents, and turn digits into 0, as CCNet does.",
    )

    @model_validator(mode="after")
    def _one_kind_of_unit(self) -> Self:
        if self.sentencepiece and self.units == "characters":
            raise ValueError("Give either --sentencepiece or --units characters")
        return self

    def cutting(self, default: str = "words") -> "Cutting":
        from mtcore.corpus.units import Cutting

        return Cutting.of(self.units or default, self.sentencepiece, self.normalize == "ccnet")


class DocumentParameters(UnitParameters):
    text_field: str | None = Field(
        None,
        title="Text field",
        description="Read JSONL or Parquet records, whose text is in this field.",
    )
