"""The `links` filter."""

from typing import Annotated

from pydantic import Field, field_validator

from flows.flags.base import ToolParameters, Url
from mtcore.models.align.settings import MAX_LENGTH, Linking, Symmetrization


class Parameters(ToolParameters):
    """Link the words of 'source ||| target' or 'source<TAB>target' lines, a line out for each."""

    model: Url = Field(title="Model", description="What align or train wrote.")
    scores: bool = Field(
        False, title="Scores", description="Add a tab and the pair's score. Higher is better."
    )
    tokens: bool = Field(
        False,
        title="Tokens",
        description="Put the source's and the target's tokens before the links, with tabs between.",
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
    columns: list[Annotated[int, Field(ge=1)]] = Field(
        [],
        title="TSV columns",
        description="The source's and the target's column, from 1, if there are more than two.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")

    @field_validator("columns")
    @classmethod
    def _two_columns(cls, columns: list[int]) -> list[int]:
        if columns and not len(set(columns)) == len(columns) == 2:
            raise ValueError("takes two different numbers")
        return columns


EXAMPLE = "echo 'ein hund ||| a dog' | mtflows links --model runs/align"


def run(parameters: Parameters) -> None:
    import logging

    from mtcore.inputs.filters import answer, filter_batches
    from mtcore.models.align.links.lines import pair_batches
    from mtcore.models.align.links.pharaoh import format_links
    from mtcore.models.align.links.symmetrize import symmetrize
    from mtcore.models.align.links.texts import TextAligner
    from storage.columns import Ragged

    aligner = TextAligner.open(parameters.model)
    linking = Linking.of(parameters.symmetrize, parameters.threshold, aligner.alignment.parameters)
    for answered, sides in pair_batches(filter_batches(parameters.encoding), parameters.columns):
        sources, targets = (Ragged.of_strings(aligner.tokens(*each)) for each in enumerate(sides))
        candidates, scores, too_long = aligner.lines.align(sources, targets, linking.threshold)
        for row in too_long.tolist():
            logging.getLogger("mtflows").warning(
                "Standard input, line %s has more than %s words on a side, and gets no links. "
                "Split it into sentences.",
                f"{answered + row + 1:,}",
                f"{MAX_LENGTH:,}",
            )
        fields = [format_links(symmetrize(candidates, linking.symmetrization)).to_strings()]
        if parameters.tokens:
            fields[:0] = (aligner.words(*each) for each in enumerate(sides))
        if parameters.scores:
            fields.append([f"{score:.4f}" for score in scores.tolist()])
        answer(Ragged.of_strings(map("\t".join, zip(*fields, strict=True))))
