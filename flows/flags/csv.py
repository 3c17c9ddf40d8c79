"""The parameters that the flows on CSV files share."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, field_validator

from flows.flags.base import FlowParameters, Inputs

if TYPE_CHECKING:
    from mtcore.formats.tables.numbers import CsvOptions


class CsvParameters(FlowParameters):
    input: Inputs = Field(title="Rows", description="CSV files, with or without a header.")
    columns: list[str] = Field(
        [], description="A column to train on, by name or by number from 1. Default: all."
    )
    delimiter: str | None = Field(
        None, description="The character between fields, or 'tab'. Default: found in the file."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. Default: found in the file."
    )
    header_line: int | None = Field(
        None, ge=0, description="The header's line, or 0 for none. Default: found in the file."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value in ("tab", r"\t"):
            return "\t"
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n\0'):
            raise ValueError("must be one ASCII character other than a quote, or 'tab'")
        return value

    def csv_options(self) -> "CsvOptions":
        from mtcore.formats.tables.numbers import CsvOptions

        return CsvOptions(self.delimiter, self.decimal, self.header_line)
