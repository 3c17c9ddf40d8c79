"""The "glossary" artifact, which a system holds as its part of that name."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mtcore.translator.glossary.terms import Glossary, Term
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

KIND = "glossary"
VERSION = 1
_SIDES = ("source", "target")


def store_glossary(engine: "Engine", glossary: Glossary, out: str) -> Artifact:
    def build(draft: Draft) -> None:
        sides = {name: Ragged.of_strings(getattr(t, name) for t in glossary) for name in _SIDES}
        draft.write_arrays("terms", sides)
        draft.statistics["terms"] = len(glossary)

    return engine.stage(
        "glossary",
        out,
        kind=KIND,
        version=VERSION,
        parameters={},
        inputs=[glossary.fingerprint],
        build=build,
    )


def load_glossary(artifact: Artifact) -> Glossary:
    sides = artifact.arrays("terms")
    return Glossary(map(Term, *(sides[name].to_strings() for name in _SIDES)))


def _tsv(artifact: Artifact) -> Iterator[bytes]:
    yield "".join(f"{term.source}\t{term.target}\n" for term in load_glossary(artifact)).encode()


EXPORTS = {"tsv": _tsv}
