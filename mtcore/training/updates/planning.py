"""Whether a stored system can take the new pairs, or has to be trained anew."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus import trimming
from mtcore.corpus.parameters import PairParameters
from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.training.data import TrainingData
from mtcore.training.parameters import TrainParameters
from mtcore.training.updates import ledger as ledgers
from mtcore.translator.system import System
from storage.artifacts.artifact import Artifact
from storage.artifacts.checking import faults
from storage.artifacts.manifest import fingerprint, redacted
from storage.artifacts.output import whole_builds
from storage.errors import InputError

# Of the pairs of the last whole run. The aligner, the word classes and the weights learn nothing
# from an update, so they must not fall far behind.
MOST_NEW_SHARE = 0.25
# An update reads these anew, or they have no effect on the models.
_FREE = {"update", "glossary", "test_source", "test_target", "keep_versions", "margin"}
# These count by what their files hold.
_TEXTS = {
    "dev_source",
    "dev_target",
    "lm_text",
    "background",
    "background_source",
    "background_target",
}


class WholeRunNeeded(Exception):
    """Its message says why, and reads after "since"."""


class Plan(NamedTuple):
    system: System
    ledger: Artifact
    new_lines: np.ndarray  # of the input, ascending

    @property
    def whole_pairs(self) -> int:
        return self.ledger.parameters["whole_pairs"]


def recipe_of(parameters: TrainParameters, data: TrainingData) -> dict[str, Any]:
    """All that the models rest on besides the pairs, by the name that a message gives it."""
    chosen = parameters.model_dump(
        mode="json", exclude={*PairParameters.model_fields, *_FREE, *_TEXTS}
    )
    texts: dict[str, Sequence[Text]] = {
        "the dev set": data.dev,
        "--lm-text": [data.lm_text] if data.lm_text else [],
        "the background": data.background,
    }
    return {
        **{f"--{name.replace('_', '-')}": redacted(value) for name, value in chosen.items()},
        **{name: fingerprint([text.fingerprint for text in own]) for name, own in texts.items()},
        "the pair of languages": list(data.bitext.languages),
    }


def plan_update(
    engine: Engine, folder: str, parameters: TrainParameters, data: TrainingData
) -> Plan:
    """For the system in `folder`. Raises WholeRunNeeded if it cannot be updated."""
    if not whole_builds(folder):
        raise WholeRunNeeded("there is no system to update yet")
    stored = System.open(folder) if _is_whole(folder) else None
    if stored is None:
        raise WholeRunNeeded("some files of the stored system are missing or damaged")
    if not {ledgers.PART, "corpus", "alignment"} <= set(stored.artifact.parts):
        raise WholeRunNeeded("the stored system has no record of its pairs")
    if stored.artifact.part("corpus", None).version != trimming.VERSION:
        raise WholeRunNeeded("the stored system is in an earlier format")
    ledger = stored.artifact.part(ledgers.PART, ledgers.VERSION)
    before, now = ledger.parameters["recipe"], recipe_of(parameters, data)
    if changed := [name for name in now if now[name] != before.get(name)]:
        raise WholeRunNeeded(f"{' and '.join(changed)} changed")
    lines, missing = ledgers.changes(engine, ledger, [data.bitext.source, data.bitext.target])
    if missing:
        raise WholeRunNeeded(f"{missing:,} of the earlier pairs were removed or changed")
    plan = Plan(stored, ledger, lines)
    added = data.bitext.source.lines - plan.whole_pairs
    if added > MOST_NEW_SHARE * plan.whole_pairs:
        raise WholeRunNeeded(
            f"{added:,} pairs were added to the {plan.whole_pairs:,} of the last whole run, "
            f"which is over {MOST_NEW_SHARE:.0%}"
        )
    return plan


def _is_whole(folder: str) -> bool:
    try:
        return not any(faults(Artifact.open(folder, None, None)))
    except InputError:
        return False
