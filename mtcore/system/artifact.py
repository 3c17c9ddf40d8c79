"""The "system" artifact: models as parts, with the weights and settings that join them.

Its parts are "phrases" and the language models "lm0", "lm1" and so on. A model that reads
word classes has the artifact that maps words to them beside it, as "lm1-classes". A system that
takes raw text also has "source-text" and "target-text".
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mtcore.decode.records import DISTORTION, WIDEST_DISTORTION
from mtcore.lm.store.model import StoredModel
from mtcore.phrases.table import PROBABILITIES, PhraseTable
from storage.artifacts.artifact import Artifact, Draft
from storage.errors import UsageError

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from storage.tables.table import Table

KIND = "system"
VERSION = 1

MOST_POPS = 100_000
MOST_OPTIONS = 1_000_000

REORDERING = "LexicalReordering0"
PHRASE_SCORES = "TranslationModel0"
UNKNOWN_PENALTY = "UnknownWordPenalty0"

Weights = dict[str, list[float]]


@dataclass(frozen=True)
class Search:
    """How much of the space of translations the decoder looks at."""

    distortion_limit: int = 6  # -1 is the widest that the decoder can hold
    table_limit: int = 20  # options for a source phrase; 0 is all
    max_phrase_length: int = 20
    pop_limit: int = 400
    beam: float = 5.0  # in nats of the probability features; 0 is no threshold
    rewrite_unknown: bool = False  # split unknown words, or replace them by a known form

    def __post_init__(self) -> None:
        for name, low, high in (
            ("distortion_limit", -1, WIDEST_DISTORTION),
            ("table_limit", 0, MOST_OPTIONS),
            ("max_phrase_length", 1, math.inf),
            ("pop_limit", 1, MOST_POPS),
            ("beam", 0, math.inf),
        ):
            if not low <= getattr(self, name) <= high:
                raise UsageError(
                    f"The {name.replace('_', ' ')} is {getattr(self, name)}, "
                    f"but it must be from {low} to {high:,}."
                )


@dataclass(frozen=True)
class Design:
    """All of a system that is not a part. Weights go by the names of Moses's features."""

    weights: Weights
    search: Search = Search()


def default_weights(table: PhraseTable, views: Sequence[str]) -> Weights:
    """Moses's starting weights, in the order of a feature vector.

    `views` says what each language model reads. Features that Moses lacks start small.
    """
    weights: Weights = {} if table.reordering == "none" else {REORDERING: [0.3] * 6}
    weights["Distortion0"] = [0.3]
    for model, view in enumerate(views):
        weights[f"LM{model}"] = [0.5 / views.count("words") if view == "words" else 0.1]
    scores = [0.2 if column < PROBABILITIES else 0.0 for column in range(table.score_count)]
    return weights | {
        "WordPenalty0": [-1.0],
        "PhrasePenalty0": [0.2],
        PHRASE_SCORES: scores,
        UNKNOWN_PENALTY: [1.0],
    }


def views_of(parts: Mapping[str, Artifact]) -> list[str]:
    """What each language model reads: "words" or "classes"."""
    views: list[str] = []
    while f"lm{len(views)}" in parts:
        views.append("classes" if f"lm{len(views)}-classes" in parts else "words")
    return views


def write_system(draft: Draft, design: Design | None, parts: Mapping[str, Artifact]) -> None:
    """Make `draft` a system. With no `design` it has the default weights and settings."""
    defaults = default_weights(PhraseTable.open(parts["phrases"]), views_of(parts))
    design = design or Design(defaults)
    given = {UNKNOWN_PENALTY: [1.0]} | design.weights
    for name in [*defaults, *given]:
        found, wanted = len(given.get(name, ())), len(defaults.get(name, ()))
        if found != wanted:
            raise UsageError(f"{name} has {found} weights, but the models give it {wanted} values.")
        if not all(map(math.isfinite, given[name])):
            raise UsageError(f"{name} has a weight that is not a finite number.")
    draft.parts.update(parts)
    draft.statistics["weights"] = {name: list(map(float, given[name])) for name in defaults}
    draft.statistics["features"] = list(defaults)
    draft.statistics["search"] = dataclasses.asdict(design.search)


def create_system(
    engine: "Engine",
    out: str,
    phrases: Artifact,
    language_models: Sequence[Artifact],
    design: Design | None = None,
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
        parameters={"parts": list(named), "design": design and dataclasses.asdict(design)},
        inputs=[part.fingerprint for part in named.values()],
        build=lambda draft: write_system(draft, design, named),
    )


class System:
    """A stored system. `features` says where each feature lies in `weights`."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        stored = artifact.statistics
        weights = {name: stored["weights"][name] for name in stored["features"]}
        search = {each.name: stored["search"][each.name] for each in dataclasses.fields(Search)}
        self.design = Design(weights, Search(**search))
        # The search always has columns for reordering. Without that model they stay zero.
        unused = 0 if REORDERING in weights else DISTORTION
        self.weights = np.concatenate([np.zeros(unused), *weights.values()])
        bounds = np.cumsum([unused, *map(len, weights.values())]).tolist()
        self.features = dict(zip(weights, map(slice, bounds, bounds[1:]), strict=True))
        self.parts = {name: artifact.part(name) for name in artifact.parts if _is_model(name)}
        self.views = views_of(self.parts)

    @staticmethod
    def open(system: str | Artifact) -> "System":
        return System(Artifact.open(system, KIND, VERSION) if isinstance(system, str) else system)

    def tables(self) -> list["Table"]:
        models = [StoredModel.open(self.parts[f"lm{model}"]) for model in range(len(self.views))]
        return [PhraseTable.open(self.parts["phrases"]).table, *(model.table for model in models)]

    def named(self, vector: np.ndarray) -> Weights:
        """A vector of weights or of feature values, by feature."""
        return {name: vector[place].tolist() for name, place in self.features.items()}

    def scale(self, weights: np.ndarray) -> float:
        """What one nat of every probability adds to a score. Weights have no scale of their own."""
        named = self.named(weights)
        models = [named[f"LM{model}"][0] for model in range(len(self.views))]
        return float(np.abs([*models, *named[PHRASE_SCORES][:PROBABILITIES]]).sum()) or 1.0

    def write(self, draft: Draft, weights: np.ndarray | None = None) -> None:
        """Make `draft` this system, with other `weights` if they are given."""
        named = self.design.weights if weights is None else self.named(weights)
        write_system(draft, Design(named, self.design.search), self.parts)


def _is_model(part: str) -> bool:
    """A system may also pin the stages that made it, which decoding does not need."""
    numbered = part.removesuffix("-classes").removeprefix("lm").isdigit()
    return numbered or part in ("phrases", "source-text", "target-text")
