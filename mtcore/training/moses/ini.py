"""Reads a moses.ini into the few things that a system is made of."""

import difflib
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from mtcore.models.phrases.table import REORDERING_SCORES
from storage.errors import InputError

PHRASES, REORDERING, LANGUAGE_MODEL = "PhraseDictionaryMemory", "LexicalReordering", "KENLM"
PENALTIES = ("Distortion", "WordPenalty", "PhrasePenalty", "UnknownWordPenalty")
ALIASES = {"SRILM": LANGUAGE_MODEL}  # scores an ARPA file as KenLM does

# Options that are honoured, or that change only how Moses loads or tunes a feature.
KNOWN_OPTIONS = {"name", "path", "num-features", "table-limit", "type", "order", "lazyken", "load"}
KNOWN_OPTIONS |= {"tuneable", "tuneable-components", "cache-size", "verbosity"}
# Options that are honoured only when they are 0.
ZERO_OPTIONS = {"factor", "input-factor", "output-factor", "oov-feature"}

NUMBER_SECTIONS = {
    "distortion-limit": -1,
    "max-phrase-length": 1,
    "cube-pruning-pop-limit": 1,
}
# Sections on how Moses runs, prunes or reports, which leave every derivation's score alone.
HARMLESS_SECTIONS = {"threads", "v", "verbose", "n-best-list", "stack", "s"}
HARMLESS_SECTIONS |= {"beam-threshold", "input-file"}
SECTION_ALIASES = {"dl": "distortion-limit", "cbp": "cube-pruning-pop-limit"}
SECTION_ALIASES |= {"wf": "weight-file", "aws": "alternate-weight-setting"}
# Sections that would make another model of it: why, and the values with which they do not.
_CHART, _FACTORS = "only phrase-based search is supported", "factors are not supported"
_EDITS = "write the result into [feature] and [weight] instead"
REFUSED_SECTIONS: dict[str, tuple[str, set[str]]] = {
    "search-algorithm": (_CHART, {"0", "1"}),
    "non-terminals": (_CHART, set()),
    "max-chart-span": (_CHART, set()),
    "inputtype": ("the input must be plain text, not a lattice or a tree", {"0"}),
    "mapping": ("a system has one translation step", {"0 T 0", "T 0"}),
    "input-factors": (_FACTORS, {"0"}),
    "output-factors": (_FACTORS, {"0"}),
    "placeholder-factor": (_FACTORS, set()),
    "lmodel-oov-feature": ("a language model has one score", {"0", "false"}),
    "weight-file": ("sparse features are not supported", set()),
    "alternate-weight-setting": ("a system has one set of weights", set()),
    **{
        f"{what}-{how}": (_EDITS, set())
        for what in ("weight", "feature")
        for how in ("add", "overwrite")
    },
}
OLD_SECTIONS = {"ttable-file", "lmodel-file", "distortion-file"}


class Line(NamedTuple):
    place: str
    text: str


@dataclass
class Feature:
    kind: str
    name: str
    options: dict[str, str]
    place: str
    weights: list[float] = field(default_factory=list)

    def number(self, option: str, default: int, least: int) -> int:
        return _number(Line(self.place, self.options.get(option, str(default))), option, least)

    @property
    def size(self) -> int:
        if self.kind == PHRASES:
            return self.number("num-features", len(self.weights), 1)
        return REORDERING_SCORES if self.kind == REORDERING else 1

    @property
    def reordering(self) -> str | None:
        """The phrase table's name for this reordering model, if it has one."""
        parts = set(self.options.get("type", "").split("-"))
        if parts - {"wbe", "phrase", "hier", "allff"} != {"msd", "bidirectional", "fe"}:
            return None
        return "hierarchical" if "hier" in parts else "word"


@dataclass
class Configuration:
    features: list[Feature]
    numbers: dict[str, int]
    ignored: list[str]  # sections that may change Moses's output, and do not change ours

    def of_kind(self, kind: str) -> list[Feature]:
        return [feature for feature in self.features if feature.kind == kind]


def parse(lines: Iterable[str], name: str) -> Configuration:
    """Refuses, all at once, the features that would score differently here."""
    sections = _sections(lines, name)
    if OLD_SECTIONS & sections.keys():
        raise InputError(
            f"{name} is in the format of Moses 1. Convert it with Moses's "
            "scripts/training/convert-moses-ini-to-v2.perl."
        )
    features = _features(sections.pop("feature", []))
    refusals = _refusals(features) + [
        f"{line.place}: [{section}] {line.text}: {reason}."
        for section, (reason, accepted) in REFUSED_SECTIONS.items()
        for line in sections.pop(section, [])
        if " ".join(line.text.split()) not in accepted
    ]
    if refusals:
        raise InputError(
            f"{name} has features that mtflows can't honour:\n  "
            + "\n  ".join(refusals)
            + "\nRemove them, with any weights, to import the rest, and tune again."
        )
    if not any(feature.kind == PHRASES for feature in features):
        raise InputError(f"{name} names no phrase table: [feature] needs a {PHRASES} line.")
    _assign_weights(features, sections.pop("weight", []))
    numbers = {
        section: _number(sections.pop(section)[-1], f"[{section}]", least)
        for section, least in NUMBER_SECTIONS.items()
        if sections.get(section)
    }
    ignored = [
        section
        for section, values in sections.items()
        if section not in HARMLESS_SECTIONS | NUMBER_SECTIONS.keys()
        and [value.text for value in values] not in (["0"], ["false"])
    ]
    return Configuration(features, numbers, ignored)


def _sections(lines: Iterable[str], name: str) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {}
    current = None
    for number, written in enumerate(lines, 1):
        line = Line(f"{name}, line {number}", written.partition("#")[0].strip())
        if line.text.startswith("[") and "]" in line.text:
            title = line.text[1 : line.text.index("]")].strip()
            current = sections.setdefault(SECTION_ALIASES.get(title, title), [])
        elif line.text and current is None:
            raise InputError(f"{line.place}: expected a section of a moses.ini, such as [feature].")
        elif line.text and current is not None:
            current.append(line)
    return sections


def _features(lines: list[Line]) -> list[Feature]:
    features: dict[str, Feature] = {}
    unnamed: Counter[str] = Counter()
    for line in lines:
        kind, *words = line.text.split()
        for word in words:
            if "=" not in word:
                raise InputError(
                    f"{line.place}: expected option=value, not '{word}'. A path can't hold spaces."
                )
        options = dict(word.split("=", 1) for word in words)
        name = options.get("name", f"{kind}{unnamed[kind]}")
        unnamed[kind] += "name" not in options
        if name in features:
            raise InputError(f"{line.place}: a second feature is named {name}. Rename one.")
        features[name] = Feature(ALIASES.get(kind, kind), name, options, line.place)
    return list(features.values())


def _refusals(features: list[Feature]) -> list[str]:
    refusals = []
    seen: set[str] = set()
    for feature in features:
        reason = _reason_to_refuse(feature)
        if not reason and feature.kind in seen and feature.kind != LANGUAGE_MODEL:
            reason = "a system has only one of this kind"
        if reason:
            refusals.append(f"{feature.place}: {feature.name} ({feature.kind}): {reason}.")
        else:
            seen.add(feature.kind)
    return refusals


def _reason_to_refuse(feature: Feature) -> str | None:
    if feature.kind not in (PHRASES, REORDERING, LANGUAGE_MODEL, *PENALTIES):
        if feature.kind.startswith(("PhraseDictionary", "ProbingPT")):
            return f"only text tables are read, so name the text table in a {PHRASES} line"
        return "mtflows has no such feature"
    for option, value in feature.options.items():
        if option not in KNOWN_OPTIONS and not (option in ZERO_OPTIONS and value == "0"):
            return f"{option}={value} is not supported"
    if feature.kind not in PENALTIES and not feature.options.get("path"):
        return "it has no path="
    if feature.kind == REORDERING and not feature.reordering:
        return f"type={feature.options.get('type', '')} is not msd-bidirectional-fe"
    return None


def _assign_weights(features: list[Feature], lines: list[Line]) -> None:
    by_name = {feature.name: feature for feature in features}
    for line in lines:
        name, _, values = (part.strip() for part in line.text.partition("="))
        if name not in by_name:
            near = difflib.get_close_matches(name, by_name, 1)
            remedy = f"Did you mean {near[0]}?" if near else "Remove the line."
            raise InputError(f"{line.place}: [feature] has nothing named {name}. {remedy}")
        by_name[name].weights = [_weight(value, line.place) for value in values.split()]
    for feature in features:
        if feature.kind == "UnknownWordPenalty" and not feature.weights:
            feature.weights = [1.0]
        if not feature.weights:
            raise InputError(f"{feature.place}: add a line '{feature.name}= ...' under [weight].")
        if len(feature.weights) != feature.size:
            raise InputError(
                f"{feature.place}: {feature.name} needs {feature.size} under [weight], "
                f"and has {len(feature.weights)}."
            )


def _weight(text: str, place: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise InputError(f"{place}: the weight '{text}' is not a number such as -0.25.")
    return weight


def _number(line: Line, what: str, least: int) -> int:
    try:
        number = int(line.text)
    except ValueError:
        number = least - 1
    if not least <= number < 2**31:
        raise InputError(
            f"{line.place}: {what} must be a whole number from {least} up, not '{line.text}'."
        )
    return number
