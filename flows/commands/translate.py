"""The `translate` filter."""

import logging
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from flows.flags.approved import ApprovedParameters
from flows.flags.base import Url
from flows.flags.confidence import ConfidenceParameters
from mtcore.formats.table import DOCUMENTS

if TYPE_CHECKING:
    from mtcore.translator.translator import Translator


class Parameters(ApprovedParameters, ConfidenceParameters):
    """Translate standard input, one line out for each line in, or else a document."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    details: bool = Field(
        False,
        title="Details",
        description="Print JSON for each line, with its text, origin, confidence and flags.",
    )
    scores: bool = Field(False, title="Scores", description="Add a tab and the model score.")
    links: bool = Field(
        False,
        title="Word links",
        description="Add a tab and the links between source and target tokens.",
    )
    unknown: Literal["copy", "split"] | None = Field(
        None,
        title="Unknown words",
        description="Copy them, or split them into known words unless they look like names. "
        "Default: as the system was trained.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input.")
    file: Url | None = Field(
        None,
        title="Document",
        description=f"A file to translate: {DOCUMENTS}.",
    )
    to: Url | None = Field(None, title="Translated document", description="Where to write it.")
    overwrite: bool = Field(
        False,
        title="Overwrite",
        description="Replace a file of messages at --to. Default: keep its translations.",
    )

    @model_validator(mode="after")
    def _whole_document(self) -> Self:
        if bool(self.file) != bool(self.to):
            raise ValueError("Give both --file and --to, or neither")
        if self.file and (self.details or self.scores or self.links):
            raise ValueError("--details, --scores and --links are for lines, and not for --file")
        if not self.file and (self.overwrite or self.min_confidence):
            raise ValueError("--overwrite and --min-confidence need --file")
        return self


EXAMPLE = "echo 'Ein Hund läuft.' | mtflows translate --model runs/de-en"


def run(parameters: Parameters) -> None:
    from mtcore.inputs.filters import answer, filter_batches
    from mtcore.translator.printing import details_line, translation_line
    from mtcore.translator.translator import Translator
    from storage.columns import Ragged

    options = parameters.translator_options()
    translator = Translator(parameters.model, unknown=parameters.unknown, **options)
    if parameters.file and parameters.to:
        return _translate_file(translator, parameters.file, parameters.to, parameters)
    answered, printed = 0, details_line if parameters.details else translation_line

    def locate(row: int) -> str:
        return f"Standard input, line {answered + row + 1}"

    for lines in filter_batches(parameters.encoding):
        translations = translator.best(
            lines.to_strings(), parameters.links, locate, parameters.details
        )
        answer(Ragged.of_strings(printed(t, parameters.scores) for t in translations))
        answered += lines.rows


def _translate_file(translator: "Translator", url: str, to: str, parameters: Parameters) -> None:
    from mtcore.formats.saving import translate_file
    from storage.errors import redact

    options = parameters.encoding, parameters.min_confidence, parameters.overwrite
    filled = translate_file(url, to, translator.answer, translator.languages, *options)
    logging.getLogger("mtflows").info("Wrote %s: %s", redact(to), filled)
