"""The `detokenize` filter."""

from typing import Literal

from pydantic import Field

from flows.commands import tokenize


class Parameters(tokenize.Parameters):
    """Join tokens into raw text, one line out for each line in."""

    side: Literal["source", "target"] = Field(
        "target", title="Side", description="With --model: which of its languages the text is in."
    )


EXAMPLE = "mtflows tokenize < text.en | mtflows detokenize"

_MOSES_ESCAPES = {"&#124;": "|", "&#91;": "[", "&#93;": "]"}


def run(parameters: Parameters) -> None:
    from mtcore.text.spelling import detokenize

    steps = parameters.steps()

    def joined(line: str) -> str:
        for escaped, character in _MOSES_ESCAPES.items() if parameters.model else ():
            line = line.replace(escaped, character)
        return detokenize(line, steps)

    tokenize.filter_lines(joined, parameters.encoding)
