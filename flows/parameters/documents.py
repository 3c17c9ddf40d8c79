"""The parameters of `documents`."""

from pydantic import Field

from flows.parameters.approved import ApprovedParameters
from flows.parameters.base import FlowParameters, Inputs, Url


class Parameters(ApprovedParameters, FlowParameters):
    """Translate a folder of documents. A second run translates only the files that changed."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    input: Inputs = Field(
        title="Documents",
        description="Folders, files or globs: PO, XLIFF, HTML, Markdown, SRT, JSON or plain text.",
    )


EXAMPLE = "mtflows documents --model runs/en-de --input site/en --out site/de"
