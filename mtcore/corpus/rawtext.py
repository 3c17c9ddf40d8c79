"""The "text-processor" artifact: one language's text steps, and the usage that they go by."""

import numpy as np

from mtcore.text.steps.chain import FIRST_RELEASE, Steps
from mtcore.text.usage import Usage
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged

KIND = "text-processor"
VERSION = 2

SIDES = ("source", "target")


def steps_of(owner: Artifact, side: str) -> Steps:
    """Those of a system or an alignment. One that has none takes tokenized text."""
    part = f"{side}-text"
    if part not in owner.parts:
        return Steps.tokenized()
    return load_steps(owner.part(part, VERSION), has_base="base" in owner.parts)


def languages_of(system: Artifact) -> tuple[str | None, str | None]:
    """BCP 47 tags, or None for a language that training was not told."""
    parts = [
        system.part(f"{side}-text", VERSION) for side in SIDES if f"{side}-text" in system.parts
    ]
    tags = [part.parameters["language"] for part in parts]
    source, target = tags or (system.parameters.get(f"{side}_lang") for side in SIDES)
    # The first release wrote "en" for no language.
    is_untold = source == target == "en" and not any(part.version > 1 for part in parts)
    return (None, None) if is_untold else (source, target)


def load_steps(artifact: Artifact, has_base: bool = False) -> Steps:
    language = artifact.parameters["language"]
    if "steps" not in artifact.parameters:
        forms = artifact.arrays("casing")["forms"].to_strings()
        return Steps(FIRST_RELEASE, Usage(language, dict.fromkeys(forms, 1)))
    arrays = artifact.arrays("usage")
    usage = Usage(
        language,
        dict(zip(arrays["forms"].to_strings(), arrays["counts"].tolist(), strict=True)),
        frozenset(artifact.arrays("names")["contexts"].to_strings()),
        artifact.statistics.get("keeps_rare_words", False),
        artifact.statistics["numbers_placeholders"],
        has_base,
    )
    return Steps(artifact.parameters["steps"], usage)


def write_usage(draft: Draft, usage: Usage) -> None:
    counts = np.fromiter(usage.counts.values(), np.int64)
    draft.write_arrays("usage", {"forms": Ragged.of_strings(usage.counts), "counts": counts})
    draft.write_arrays("names", {"contexts": Ragged.of_strings(sorted(usage.name_contexts))})
    draft.statistics |= {
        "words": len(counts),
        "capitalizes_nouns": usage.capitalizes_nouns,
        "keeps_rare_words": usage.keeps_rare_words,
        "numbers_placeholders": usage.numbers_placeholders,
    }
