"""The `translate` filter."""

from pydantic import Field

from flows.parameters.base import ToolParameters, Url


class Parameters(ToolParameters):
    """Translate standard input, one line out for each line in."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    scores: bool = Field(False, title="Scores", description="Add a tab and the model score.")
    links: bool = Field(
        False,
        title="Word links",
        description="Add a tab and the links between source and target tokens.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")


EXAMPLE = "echo 'Ein Hund läuft.' | mtflows translate --model runs/de-en"


def run(parameters: Parameters) -> None:
    from mtcore.corpus.filters import answer, filter_batches
    from mtcore.system.formats import translation_line
    from mtcore.system.translator import Translator
    from storage.columns import Ragged

    translator = Translator(parameters.model)
    answered = 0

    def locate(row: int) -> str:
        return f"Standard input, line {answered + row + 1}"

    for lines in filter_batches(parameters.encoding):
        translations = translator.best(lines.to_strings(), parameters.links, locate)
        answer(Ragged.of_strings(translation_line(t, parameters.scores) for t in translations))
        answered += lines.rows
