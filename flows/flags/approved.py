"""The parameters that every command which translates has for glossaries and the memory."""

from typing import Any

from pydantic import Field

from flows.flags.base import ToolParameters, Url


class ApprovedParameters(ToolParameters):
    glossary: Url | None = Field(
        None,
        title="Glossary",
        description="Terms that must be used, as TSV, CSV or TBX. They add to the system's own.",
    )
    no_memory: bool = Field(
        False,
        title="No memory matches",
        description="Translate even those segments whose translation is stored.",
    )

    def translator_options(self) -> dict[str, Any]:
        """The keywords of a `Translator`."""
        options: dict[str, Any] = {"exact_matches": not self.no_memory}
        if self.glossary:
            from mtcore.translator.glossary.reading import GlossaryFile

            options["glossary"] = GlossaryFile(self.glossary, getattr(self, "encoding", "utf-8"))
        return options
