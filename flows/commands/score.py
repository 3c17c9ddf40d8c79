"""The `score` filter."""

from pydantic import Field

from flows.flags.base import Url
from flows.flags.units import UnitParameters


class Parameters(UnitParameters):
    """Print each line's log10 probability, with <s> and </s>. Perplexity goes to standard error."""

    model: Url = Field(
        title="Language model",
        description="From lm, interpolate or import, or an ARPA or KenLM binary file.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")


EXAMPLE = "mtflows score --model runs/lm < test.en"


def run(parameters: Parameters) -> None:
    import sys

    from mtcore.inputs.filters import filter_batches, in_parallel
    from mtcore.inputs.lines import MAX_LINE_BYTES
    from mtcore.kernels.decimals import format_column
    from mtcore.models.lm.opening import open_model
    from mtcore.models.lm.query.perplexity import SCORE_PLACES, Perplexity
    from storage.columns import Ragged

    model = open_model(parameters.model)
    scorer, cutting, total = model.scorer, parameters.cutting(model.units), Perplexity()

    def score(lines: Ragged) -> tuple[bytes, Perplexity]:
        totals = scorer.score_lines(cutting.cut(lines))
        return format_column(totals.scores, SCORE_PLACES), Perplexity.of(totals)

    for text, sums in in_parallel(score, filter_batches(parameters.encoding, MAX_LINE_BYTES)):
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
        total += sums
    if total.sentences:
        for label, fact in total.facts().items():
            print(f"{label}: {fact}", file=sys.stderr)
