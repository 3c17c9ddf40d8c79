"""The `tokenize` filter."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from flows.flags.base import ToolParameters, Url

if TYPE_CHECKING:
    from mtcore.text.steps.chain import Steps


class Parameters(ToolParameters):
    """Cut raw text into tokens, one line out for each line in. `detokenize` gives it back."""

    lang: str | None = Field(
        None, title="Language", description="A tag such as de. The tokens are the same without it."
    )
    model: Url | None = Field(
        None,
        title="System",
        description="Use this system's own steps, and write tokens as its export for Moses does.",
    )
    side: Literal["source", "target"] = Field(
        "source", title="Side", description="With --model: which of its languages the text is in."
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")

    @model_validator(mode="after")
    def _one_source_of_steps(self) -> Self:
        if self.lang and self.model:
            raise ValueError("Give --lang or --model, not both")
        return self

    def steps(self) -> "Steps":
        from mtcore.text.steps.chain import Steps

        if self.model:
            from mtcore.corpus.rawtext import steps_of
            from mtcore.translator.system import System

            return steps_of(System.open(self.model).artifact, self.side)
        if self.lang:
            from mtcore.text.languages import normalize

            return Steps.of(normalize(self.lang))
        return Steps.of()


EXAMPLE = "echo 'Remove %s (3.5 MB), please!' | mtflows tokenize"


def run(parameters: Parameters) -> None:
    from mtcore.text.spelling import tokenize

    steps = parameters.steps()
    if not parameters.model:
        return filter_lines(lambda line: tokenize(line, steps), parameters.encoding)
    from mtcore.models.phrases.exporting import escape

    filter_lines(lambda line: escape(tokenize(line, steps).encode()).decode(), parameters.encoding)


def filter_lines(change: Callable[[str], str], encoding: str) -> None:
    from mtcore.inputs.filters import answer, filter_batches
    from storage.columns import Ragged

    for lines in filter_batches(encoding):
        answer(Ragged.of_strings(map(change, lines.to_strings())))
