"""The `clean` flow."""

from flows.cli.summary import Summary
from flows.parameters.clean import Parameters
from mtcore.clean.stages import clean_pairs
from mtcore.corpus.preparing import choose_workers
from mtcore.mapreduce.engine import Engine

_SHOWN_LETTERS = 40


def run(parameters: Parameters, engine: Engine) -> Summary:
    choose_workers(engine, parameters.source + parameters.target + parameters.bitext)
    source, target, *_ = parameters.read(engine)
    cleaned = clean_pairs(engine, source, target, parameters.out, parameters.keep_duplicates)
    statistics = cleaned.statistics
    pairs = statistics["pairs"]
    facts = {"Pairs kept": f"{statistics['kept_pairs']:,} of {pairs:,}"}
    for reason, count in statistics["dropped"].items():
        facts[f"Dropped: {reason}"] = f"{count:,} ({count / pairs:.1%})"
        for example in statistics["examples"][reason]:
            sides = _shown(example["source"]), _shown(example["target"])
            facts[f"  such as pair {example['pair']:,}"] = " ||| ".join(sides)
    return Summary(cleaned, facts, ["mtflows", "export", parameters.out])


def _shown(text: str) -> str:
    """Crawled text may hold a terminal's control codes."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= _SHOWN_LETTERS else f"{text[: _SHOWN_LETTERS - 1]}…"
