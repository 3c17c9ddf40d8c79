"""The `links` filter."""

from pydantic import Field

from flows.parameters.base import ToolParameters, Url
from mtcore.align.settings import MAX_LENGTH, Linking, Symmetrization


class Parameters(ToolParameters):
    """Link the words of tokenized 'source ||| target' lines, one line out for each line in."""

    model: Url = Field(title="Model", description="What align or train wrote.")
    scores: bool = Field(
        False, title="Scores", description="Add a tab and the pair's score. Higher is better."
    )
    symmetrize: Symmetrization | None = Field(
        None, title="Symmetrization", description="Default: as in training."
    )
    threshold: float | None = Field(
        None,
        gt=0,
        lt=1,
        title="Threshold",
        description="The least posterior of a link. Default: as in training.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")


EXAMPLE = "echo 'ein hund ||| a dog' | mtflows links --model runs/align"


def run(parameters: Parameters) -> None:
    import logging

    from mtcore.align.links.aligner import LineAligner
    from mtcore.align.links.pharaoh import format_links
    from mtcore.align.links.symmetrize import symmetrize
    from mtcore.align.model.stored import model_of, open_alignment
    from mtcore.corpus.bitext import split_pairs
    from mtcore.corpus.filters import answer, filter_batches
    from storage.columns import Ragged

    alignment = open_alignment(parameters.model)
    linking = Linking.of(parameters.symmetrize, parameters.threshold, alignment.parameters)
    aligner = LineAligner.load(model_of(alignment))
    answered = 0

    def locate(row: int) -> str:
        return f"Standard input, line {answered + row + 1:,}"

    for lines in filter_batches(parameters.encoding):
        candidates, scores, too_long = aligner.align(*split_pairs(lines, locate), linking.threshold)
        for row in too_long.tolist():
            logging.getLogger("mtflows").warning(
                "%s has more than %s words on a side, and gets no links. Split it into sentences.",
                locate(row),
                f"{MAX_LENGTH:,}",
            )
        rows = format_links(symmetrize(candidates, linking.symmetrization))
        if parameters.scores:
            scored = zip(rows.to_bytes(), scores.tolist(), strict=True)
            rows = Ragged.of_bytes(b"%s\t%.4f" % row for row in scored)
        answer(rows)
        answered += lines.rows
