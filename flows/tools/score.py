"""The `score` filter."""

from pydantic import Field

from flows.parameters.base import ToolParameters, Url


class Parameters(ToolParameters):
    """Print each line's log10 probability, with <s> and </s>. Perplexity goes to standard error."""

    model: Url = Field(title="Language model", description="From lm, interpolate or import.")
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")


EXAMPLE = "mtflows score --model runs/lm < test.en"


def run(parameters: Parameters) -> None:
    import sys

    from mtcore.corpus.filters import filter_batches
    from mtcore.kernels.decimals import format_column
    from mtcore.lm.query.scorer import SCORE_PLACES, Perplexity, Scorer
    from mtcore.lm.store.model import StoredModel

    scorer, total = Scorer(StoredModel.open(parameters.model)), Perplexity()
    for lines in filter_batches(parameters.encoding):
        totals = scorer.score_lines(lines)
        sys.stdout.buffer.write(format_column(totals.scores, SCORE_PLACES))
        sys.stdout.buffer.flush()
        total += Perplexity.of(totals)
    if total.sentences:
        for label, text in total.facts().items():
            print(f"{label}: {text}", file=sys.stderr)
