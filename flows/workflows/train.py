"""The `train` flow."""

from flows.cli.summary import Summary
from flows.parameters.train import Parameters
from flows.report.contents import Report, contents
from flows.report.page import HTML, read_report, remove_report, write_report
from mtcore.corpus.lines import stored_bytes
from mtcore.corpus.text import scan, scan_parallel
from mtcore.lm.settings import LmSettings
from mtcore.mapreduce.engine import Engine
from mtcore.system.training import TrainingData, TrainSettings, dev_set, scoring, train_system
from mtcore.system.tuning import TuneSettings
from mtcore.system.versions import Policy, add_version
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import newest_kind
from storage.artifacts.versions import Versions
from storage.errors import UsageError
from storage.fs import files

# Raw text of more stored bytes than this repays starting worker processes to tokenize it.
_MUCH_RAW_TEXT = 4 << 20


def run(parameters: Parameters, engine: Engine) -> Summary:

    out = parameters.out
    _check_folder(parameters)
    data = read_data(parameters, engine)
    if parameters.keep_versions:
        system, report, facts = _train_version(parameters, engine, data)
    else:
        system, facts = train_system(engine, data, out, settings_of(parameters)), {}
        report = read_report(out) or {}
        if report.get("fingerprint") != system.fingerprint:
            report = contents(system, data, engine.records, report)
            write_report(report, out)
    facts = facts_of(system) | facts | {"Report": files.join(out, HTML)}
    samples = [f"{each['source']}\n{each['translation']}\n" for each in report["samples"]]
    command = ["mtflows", "translate", "--model", out]
    return Summary(system, facts, command, samples="\n".join(samples))


def _check_folder(parameters: Parameters) -> None:
    """The last stage would refuse it too, but only after all the others."""

    kind = newest_kind(parameters.out)
    if kind not in (None, "versions" if parameters.keep_versions else "system"):
        remedy = {"versions": "Give --keep-versions, or", "system": "Leave out --keep-versions, or"}
        raise UsageError(
            f"{parameters.out} holds an artifact of kind '{kind}'. "
            f"{remedy.get(kind or '', 'Remove it, or')} choose another --out."
        )


def _train_version(
    parameters: Parameters, engine: Engine, data: TrainingData
) -> tuple[Artifact, Report, dict[str, str]]:
    """The folder's own report is that of its newest version, promoted or not."""

    out, settings = parameters.out, settings_of(parameters)
    before = Versions.at(out)
    built = train_system(engine, data, before.workshop, settings)
    dev = dev_set(built.part("corpus"), data.dev)
    policy = Policy(parameters.keep_versions or 1, parameters.margin)
    versions = add_version(engine, before, built, dev, scoring(settings), policy)
    entry = versions.history[-1]
    system = versions.open(entry["name"])
    report = read_report(system.url)
    if report is None:
        previous = entry["previous"] and read_report(files.join(out, entry["previous"]))
        report = contents(system, data, engine.records, previous)
        write_report(report, out, system.url)
    for dropped in (each for each in before.history if each not in versions.history):
        remove_report(files.join(out, dropped["name"]))
    verdict = "promoted" if entry["promoted"] else "not promoted"
    if "previous_dev_bleu" in entry:
        verdict += f": dev BLEU {entry['dev_bleu']:.2f} against {entry['previous_dev_bleu']:.2f}"
    if entry in before.history:
        verdict = "unchanged"
    facts = {"Version": f"{entry['name']}, {verdict}", "Current version": str(versions.current)}
    return system, report, facts


def read_data(parameters: Parameters, engine: Engine) -> TrainingData:
    """Every input is read and checked here, before any training."""

    p = parameters
    if (
        not p.tokenized
        and stored_bytes(p.source + p.target + p.bitext + p.lm_text) > _MUCH_RAW_TEXT
    ):
        engine.use_processes()
    dev, test = (
        scan_parallel(engine, sides, p.encoding) if sides[0] else []
        for sides in ([p.dev_source, p.dev_target], [p.test_source, p.test_target])
    )
    lm_text = scan(engine, p.lm_text, p.encoding) if p.lm_text else None
    return TrainingData(*p.scan(engine), dev, test, lm_text)


def settings_of(parameters: Parameters) -> TrainSettings:

    return TrainSettings(
        tokenized=parameters.tokenized,
        source_lang=_language(parameters.source_lang),
        target_lang=_language(parameters.target_lang),
        max_length=parameters.max_length,
        lm=LmSettings(order=parameters.lm_order),
        tuning=TuneSettings(seed=parameters.seed) if parameters.tune else None,
    )


def _language(tag: str | None) -> str:
    """The language of a tag such as pt-BR. English has the tokenizer's default rules."""
    return (tag or "en").lower().replace("_", "-").partition("-")[0]


def facts_of(system: Artifact) -> dict[str, str]:
    statistics, corpus = system.statistics, system.statistics["corpus"]
    facts = {"Pairs trained on": f"{corpus['training_pairs']:,} of {corpus['pairs']:,}"}
    for label, name in (
        ("With an empty side", "empty_pairs"),
        ("Too long", "long_pairs"),
        ("Too uneven", "uneven_pairs"),
        ("Set aside as a dev set", "held_out_pairs"),
    ):
        if corpus[name]:
            facts[label] = f"{corpus[name]:,}"
    if "tuning" in statistics:
        facts["Dev BLEU"] = f"{statistics['tuning']['bleu']:.2f}"
    else:
        facts["Weights"] = "the defaults, not tuned"
    for name, metric in statistics.get("test", {}).items():
        facts[f"Test {name}"] = f"{metric['score']:.2f}"
    return facts
