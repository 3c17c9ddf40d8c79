"""The "system" artifact: models as parts, with the weights and settings that join them.

Its parts are "phrases", the models that `decode/features/registry.py` finds, and for raw text
"source-text" and "target-text". It also pins the stages that made it.
"""

import contextlib
import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mtcore.corpus import rawtext
from mtcore.models.align.model import kinds as aligned
from mtcore.models.lm.store import model as lm
from mtcore.models.phrases import table
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.decoder import Decoder
from mtcore.search.features.stored_ngrams import ngram_models
from mtcore.search.neural.joined import decoder_of
from mtcore.search.settings import UNLIMITED, Room, Search
from mtcore.search.weights import Weights
from mtcore.translator.memory import stored as memory
from storage.artifacts import folders
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.errors import CorruptionError, InputError, UsageError, check_version

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from storage.tables.table import Table

KIND = "system"
VERSION = 1
_PART_VERSIONS = {
    lm.KIND: lm.VERSION,
    table.KIND: table.VERSION,
    rawtext.KIND: rawtext.VERSION,
    aligned.MODEL_KIND: aligned.VERSION,
    memory.KIND: memory.VERSION,
}

# Parts that only record how a system was made, so that it translates without them.
_WEIGHED_STAGES = {"untuned", "tune", "trial", "assembled", "test", "evaluation"}
_STAGES = {"corpus", "pretrained", "fine-tune", "ledger", "alignment", *_WEIGHED_STAGES}


@dataclass(frozen=True)
class Design:
    """All of a system that is not a part. A feature with no weights here has its starting ones."""

    weights: Weights = field(default_factory=dict)
    search: Search = field(default_factory=Search)
    confidence: Mapping[str, float] | None = None  # as `confidence.fit` gives it


def write_system(draft: Draft, design: Design, parts: Mapping[str, Artifact]) -> None:
    """Make `draft` a system."""
    features = decoder_of(parts, design.search).features
    sizes = {feature.name: len(feature.weights) for feature in features.all}
    for name, given in design.weights.items():
        found, wanted = len(given), sizes.get(name, 0)
        if found != wanted:
            raise UsageError(f"{name} has {found} weights, but the models give it {wanted} values.")
        if not all(map(math.isfinite, given)):
            raise UsageError(f"{name} has a weight that is not a finite number.")
    draft.parts.update(parts)
    draft.statistics["weights"] = features.named(features.vector(design.weights))
    draft.statistics["features"] = list(sizes)
    draft.statistics["search"] = dataclasses.asdict(design.search)
    if design.confidence:
        draft.statistics["confidence"] = dict(design.confidence)


def create_system(
    engine: "Engine",
    out: str,
    phrases: Artifact,
    language_models: Sequence[Artifact],
    design: Design = Design(),
    parts: Mapping[str, Artifact] | None = None,
) -> Artifact:
    """A system of these models, and of any other `parts`."""
    models = {f"lm{index}": model for index, model in enumerate(language_models)}
    named = {"phrases": phrases, **models, **(parts or {})}
    return engine.stage(
        "system",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"parts": list(named), "design": dataclasses.asdict(design)},
        inputs=[part.fingerprint for part in named.values()],
        build=lambda draft: write_system(draft, design, named),
    )


def add_parts(
    engine: "Engine", system: Artifact, parts: Mapping[str, Artifact], out: str
) -> Artifact:
    """The system with further parts, which bring no features."""

    def build(draft: Draft) -> None:
        System(system).write(draft)
        draft.parts.update(parts)

    return engine.stage(
        "assemble",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"parts": list(parts)},
        inputs=[system.fingerprint, *(part.fingerprint for part in parts.values())],
        build=build,
    )


class System:
    """A stored system. `parts` are those that translating needs."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        stored = artifact.statistics
        weights = {name: stored["weights"][name] for name in stored["features"]}
        known = {each.name for each in dataclasses.fields(Search)}
        search = {name: value for name, value in stored["search"].items() if name in known}
        self.design = Design(weights, Search(**search), stored.get("confidence"))
        self.parts = {
            name: _model(artifact, name) for name in artifact.parts if not _is_stage(name)
        }

    @staticmethod
    def open(system: str | Artifact) -> "System":
        return System(Artifact.open(system, KIND, VERSION) if isinstance(system, str) else system)

    def decoder(self, room: Room = UNLIMITED) -> Decoder:
        return decoder_of(self.parts, self.design.search, self.design.weights, room)

    def tables(self) -> list["Table"]:
        models = ngram_models(self.parts).values()
        phrases = [PhraseTable(part) for part in self.parts.values() if part.kind == table.KIND]
        return [each.table for each in phrases] + [each.table for each in models]

    def write(self, draft: Draft) -> None:
        """Make `draft` this system."""
        write_system(draft, self.design, self.parts)

    def write_history(self, draft: Draft) -> None:
        """Give `draft` what is known of the training, but nothing that rests on the weights.

        If this system is a stage of the one that `draft` replaces, that one knows the training.
        """
        artifact = self.artifact
        if artifact.url != draft.url and folders.is_within(artifact.url, draft.url):
            with contextlib.suppress(InputError):
                artifact = Artifact.open(draft.url, KIND, VERSION)
        for name in artifact.parts:
            if name not in draft.parts and name not in _WEIGHED_STAGES:
                with contextlib.suppress(CorruptionError):  # A user may remove these to save room.
                    draft.parts[name] = artifact.part(name, None)
        stale = {"tuning", "parts", "test", "version", "confidence"}
        kept = {name: value for name, value in artifact.statistics.items() if name not in stale}
        draft.statistics = kept | draft.statistics


def _is_stage(part: str) -> bool:
    return part in _STAGES or part.endswith("-tokens")


def _model(system: Artifact, name: str) -> Artifact:
    part = system.part(name, None)
    check_version(part.url, part.version, _PART_VERSIONS.get(part.kind, 1))
    return part
