"""The parameters of `sort`."""

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs


class Parameters(FlowParameters):
    """Sort lines by their bytes, as `LC_ALL=C sort` does, in bounded memory."""

    input: Inputs = Field(title="Text", description="The lines to sort.")
    key_field: int | None = Field(
        None, ge=1, title="Key field", description="Sort by this field, counting from 1."
    )
    separator: str = Field("\\t", title="Separator", description="What stands between fields.")
    numeric: bool = Field(
        False, title="Numeric", description="Compare the number that starts the line or field."
    )
    reverse: bool = Field(False, title="Reverse", description="Put the highest first.")
    unique: bool = Field(False, title="Unique", description="Keep the first line of each key.")


EXAMPLE = "mtflows sort --input counts.tsv --key-field 2 --numeric --reverse --out runs/sorted"
