"""The `aer` tool."""

from pydantic import Field

from flows.flags.base import ToolParameters, Url


class Parameters(ToolParameters):
    """Score word links against gold links: precision, recall and alignment error rate."""

    gold: Url = Field(
        title="Gold links",
        description="A line for each pair: 0-1 is sure and 0?1 possible. In a tab-separated "
        "file, the last field.",
    )
    links: Url | None = Field(
        None, title="Links", description="Pharaoh links, or align's --out. Default: standard input."
    )
    last: bool = Field(
        False, title="Last pairs", description="The gold pairs are the last of a longer corpus."
    )
    from_one: bool = Field(False, title="From one", description="Gold positions count from 1.")
    encoding: str = Field("utf-8", title="Encoding", description="Of both inputs.")


EXAMPLE = "mtflows aer --links runs/align --gold gold.tsv --last"


def run(parameters: Parameters) -> None:
    from mtcore.models.align.links.link_files import score_files

    score = score_files(
        parameters.links, parameters.gold, parameters.last, parameters.from_one, parameters.encoding
    )
    for name, rate in ("Precision", score.precision), ("Recall", score.recall), ("AER", score.aer):
        print(f"{name}\t{100 * rate:.2f}")
