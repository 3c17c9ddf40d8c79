"""The parameters of `clean`."""

from pydantic import Field

from flows.parameters.base import PairParameters


class Parameters(PairParameters):
    """Keep the good pairs of a raw parallel corpus, and say why each of the others was dropped."""

    keep_duplicates: bool = Field(
        False,
        title="Keep duplicates",
        description="Judge a pair that repeats an earlier one like any other.",
    )


EXAMPLE = "mtflows clean --source crawl.de --target crawl.en --out runs/clean"
