"""What `report.json` holds. The page shows the same."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from flows.report.pairs import training_pairs
from mtcore.corpus.text import Text, text_of_stream
from mtcore.mapreduce.observer import StageRecord
from mtcore.training.data import TrainingData, dev_set
from mtcore.training.versions import dev_scores
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import DATA_FOLDER, Artifact
from storage.artifacts.manifest import redacted

VERSION = 1
GRIDS, SAMPLES = 3, 8
_PARTS = {"memory": "the memory alone", "base": "the base alone", "both": "both"}
_GRID_WORDS = range(5, 15)
_LINES_SEARCHED = 200
_LONGEST_SAMPLE = 400  # characters
# An earlier run's result is known to the user by its folder.
_PART_FILE = re.compile(rf"/{DATA_FOLDER.pattern}/.*")

Report = dict[str, Any]


def contents(
    system: Artifact, data: TrainingData, records: Sequence[StageRecord], previous: Report | None
) -> Report:
    statistics = system.statistics
    dev = dev_set(system.part("corpus", None), data.dev)
    read = data.bitext
    texts = {"Source": read.source, "Target": read.target, "More target text": data.lm_text}
    texts |= dict(zip(["Background source", "Background target"], data.background, strict=False))
    for name, given in ("Dev", data.dev), ("Test", data.test):
        texts |= dict(zip([f"{name} source", f"{name} reference"], given, strict=False))
    sets = {"Dev": [text.fingerprint for text in dev], "Test": [t.fingerprint for t in data.test]}
    return {
        "report_version": VERSION,
        "fingerprint": system.fingerprint,
        "created": system.manifest["created"],
        "system": redacted(system.url),
        "parameters": system.parameters,
        "inputs": [_described(name, text) for name, text in texts.items() if text],
        "corpus": statistics["corpus"],
        "pairs": pair_counts(system),
        "dev_set": statistics["dev_set"],
        "version": statistics.get("version"),
        "scores": scores(system),
        "sets": sets,
        "previous_scores": _previous_scores(system, sets, previous or {}),
        "test_memory": statistics.get("test_memory"),
        "signatures": {
            name: each["signature"] for name, each in statistics.get("test", {}).items()
        },
        "log_likelihoods": system.part("alignment", None).statistics["log_likelihoods"],
        "tuning": statistics.get("tuning"),
        "weights": statistics["weights"],
        "stages": [record._asdict() for record in _outermost(records)],
        "base": base_of(system),
        "alignments": _alignments(system),
        "samples": _samples(system, data.test or dev or [data.source, data.target]),
    }


def scores(system: Artifact) -> dict[str, float]:
    """The first is that by which a version was judged, or else that of tuning."""
    statistics, found = system.statistics, {}
    if "version" in statistics:
        metric, own, _ = dev_scores(statistics["version"])
        found = {} if own is None else {f"Dev {metric}": own}
    elif "tuning" in statistics:
        metric, values = tuning_curve(statistics["tuning"])
        found = {f"Dev {metric}": values[statistics["tuning"]["best"]]}
    for name, label in _PARTS.items() if "parts" in statistics else ():
        found[f"Dev chrF, {label}"] = statistics["parts"][name]
    return found | {f"Test {name}": t["score"] for name, t in statistics.get("test", {}).items()}


def base_of(system: Artifact) -> str | None:
    """The name of the neural model that it was trained with, and what became of that."""
    if "pretrained" not in system.parts:
        return None
    name = redacted(system.part("pretrained").statistics["name"])
    if "base" not in system.parts:
        return f"{name}, not used, since the memory alone was better on the dev set"
    if "fine-tune" not in system.parts:
        return name
    won = system.part("fine-tune").statistics["won"]
    return f"{name}, {'fine-tuned' if won else 'unchanged, since fine-tuning did not improve it'}"


def pair_counts(system: Artifact) -> dict[str, int]:
    """How many pairs were read, and then what became of them. Each has one fate."""
    corpus = system.statistics["corpus"]
    lost = {f"Left out, {reason}": count for reason, count in corpus.get("left_out", {}).items()}
    dropped = Counter[str]()
    for name in {"cleaned", "background-cleaned"} & set(system.parts):
        dropped.update(system.part(name, None).statistics["dropped"])
    # An entry that was left out may stand as an empty pair, which cleaning then drops.
    blanks = -min(corpus["empty_pairs"], 0)
    dropped["empty"] -= blanks
    lost |= {f"Dropped by cleaning: {reason}": count for reason, count in sorted(dropped.items())}
    lost |= {
        "With an empty side": corpus["empty_pairs"] + blanks,
        "Too long": corpus["long_pairs"],
        "Too uneven": corpus["uneven_pairs"],
        "Set aside as a dev set": corpus["held_out_pairs"],
    }
    counts = {label: count for label, count in lost.items() if count > 0}
    counts["Pairs trained on"] = corpus["training_pairs"]
    return {"Pairs read": sum(counts.values()), **counts}


def tuning_curve(tuning: dict[str, Any]) -> tuple[str, list[float]]:
    """The metric that was tuned for, and its value at each iteration."""
    metric = tuning.get("metric", "BLEU")
    return metric, tuning[f"dev_{metric.lower()}"]


def _previous_scores(system: Artifact, sets: dict[str, Any], previous: Report) -> dict[str, float]:
    """Only those that were measured on the very sets that this system was."""
    same = tuple(name for name in sets if previous.get("sets", {}).get(name) == sets[name])
    found = {
        name: each for name, each in previous.get("scores", {}).items() if name.startswith(same)
    }
    if "version" in system.statistics:
        metric, _, score = dev_scores(system.statistics["version"])
        found |= {} if score is None else {f"Dev {metric}": score}
    return found


def _described(name: str, text: Text) -> dict[str, Any]:
    names = list(dict.fromkeys(_PART_FILE.sub("", split.name) for split in text.splits))
    return {"role": name, "files": redacted(names), "lines": text.lines, "bytes": text.size}


def _outermost(records: Sequence[StageRecord]) -> list[StageRecord]:
    return [record for record in records if record.depth == 0]


def _alignments(system: Artifact) -> list[dict[str, Any]]:
    """Short pairs, with the most reordering among the corpus's first."""
    pairs = [pair for pair in training_pairs(system, 0, _LINES_SEARCHED) if pair.links]

    def interest(pair: Any) -> tuple[bool, int]:
        fits = len(pair.source) in _GRID_WORDS and len(pair.target) in _GRID_WORDS
        return fits, int(
            np.count_nonzero(np.diff([j for _, j in pair.links]) < 0)
        ) if fits else -len(pair.source)

    return [pair._asdict() for pair in sorted(pairs, key=interest, reverse=True)[:GRIDS]]


def _samples(system: Artifact, texts: Sequence[Text]) -> list[dict[str, str]]:
    sources, references = (text.read(0, _LINES_SEARCHED).to_strings() for text in texts[:2])
    rows = [at for at, line in enumerate(sources) if 0 < len(line.strip()) <= _LONGEST_SAMPLE]
    rows = rows[:SAMPLES]
    if "test" in system.parts:
        decoded = text_of_stream(system.part("test").text).read(0, _LINES_SEARCHED).to_strings()
        translations = [decoded[row] for row in rows]
    else:
        translator = Translator(system, exact_matches=False, lessons=False)
        translations = translator.translate([sources[row] for row in rows])
    return [
        {"source": sources[row], "translation": translation, "reference": references[row]}
        for row, translation in zip(rows, translations, strict=True)
    ]
