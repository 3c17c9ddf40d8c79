"""The `project` filter."""

from pydantic import Field

from flows.flags.base import ToolParameters, Url


class Parameters(ToolParameters):
    """Carry tags across a translation: for 'tagged source<TAB>plain target', the tagged target."""

    model: Url = Field(title="Model", description="What align or train wrote.")
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")


EXAMPLE = "mtflows project --model runs/align < tagged-and-plain.tsv > tagged.txt"


def run(parameters: Parameters) -> None:
    from mtcore.inputs.filters import answer, filter_batches
    from mtcore.models.align.links.texts import TextAligner
    from mtcore.models.align.project.pieces import Unprojectable
    from mtcore.models.align.project.projection import project_tags
    from storage.columns import Ragged
    from storage.errors import InputError

    aligner = TextAligner.open(parameters.model)

    def projected(line: str) -> str:
        if not line.strip():
            return ""
        source, *rest = line.split("\t")
        # Spreadsheets pad rows with tabs, and people line columns up with them.
        targets = [field for field in rest if field.strip()] or rest[:1]
        if len(targets) != 1:
            raise Unprojectable(
                f"has {len(rest) or 'no'} tabs, but needs one between the tagged source and "
                "the plain target."
            )
        return project_tags(aligner, source, targets[0])

    lines = (line for batch in filter_batches(parameters.encoding) for line in batch.to_strings())
    for number, line in enumerate(lines, 1):
        try:
            answer(Ragged.of_strings([projected(line)]))
        except Unprojectable as fault:
            raise InputError(f"Standard input, line {number:,} {fault}") from None
