"""The report of a system that was tuned again."""

from collections import Counter
from collections.abc import Sequence

from flows.report.contents import contents
from flows.report.page import read_report, remove_report, write_report
from mtcore.corpus.bitext import Bitext
from mtcore.corpus.text import Text
from mtcore.corpus.trimming import stream
from mtcore.mapreduce.engine import Engine
from mtcore.training.data import TrainingData
from storage.artifacts.artifact import Artifact


def report_tuning(engine: Engine, system: Artifact, dev: Sequence[Text], before: Artifact) -> bool:
    """Whether there is one: an imported system has no training to report on.

    The training's inputs come from the report of `before`. Its scores are not carried over, since
    they came from other weights and perhaps another dev set.
    """
    if not {"corpus", "alignment"} <= set(system.parts):
        remove_report(system.url)
        return False
    source, target = (stream(system.part("corpus", None), side) for side in ("source", "target"))
    data = TrainingData(source, target, Bitext(source, target, (None, None), Counter()), dev)
    report = contents(system, data, engine.records, None)
    if earlier := read_report(before.url):
        trained_on = [
            each for each in earlier["inputs"] if not each["role"].startswith(("Dev", "Test"))
        ]
        report["inputs"] = trained_on + [e for e in report["inputs"] if e["role"].startswith("Dev")]
    write_report(report, system.url)
    return True
