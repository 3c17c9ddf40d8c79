"""A system with a neural base beside its parts: scores, speed, memory, and the time to fine-tune.

`--memory` is a folder with train, dev and test files, whose suffixes are the two languages.
"""

import argparse
import itertools
import random
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sacrebleu

from benchmarks.measure import MTFLOWS, lines_of, measure, print_table
from mtcore.search.neural.network import Network
from mtcore.search.neural.pieces import joined
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import Artifact


def train(given: argparse.Namespace, name: str, *flags: str) -> Path:
    """A system that is there already is not trained again."""
    for side, language in zip(("source", "target"), given.languages, strict=True):
        flags += (f"--{side}-lang", language, f"--{side}", given.memory / f"train.{language}")
        flags += (f"--dev-{side}", given.memory / f"dev.{language}")
    if not (given.out / name / "report.json").exists():
        measure([*MTFLOWS, "train", "--direct", *flags, "--out", given.out / name])
    return given.out / name


def alone(system: Path) -> Callable[[list[str]], list[str]]:
    """The system's base in CTranslate2, one sentence at a time, with a beam of 4."""
    import ctranslate2

    base, steps = Artifact.open(str(system)).part("base"), Translator(system).source
    model = ctranslate2.Translator(base.data(), compute_type="int8", intra_threads=1)
    network = Network.open(base)
    before, after, start = network.framing

    def translate(lines: list[str]) -> list[str]:
        sentences = [[each.text for each in steps.prepare(line).segments] for line in lines]
        sources = [[*before, *network.cut_source(s), *after] for own in sentences for s in own]
        prefixes = [start] * len(sources) if start else None
        found = iter(model.translate_batch(sources, prefixes, beam_size=4, max_batch_size=32))
        texts = (joined(each.hypotheses[0][len(start) :])[0] for each in found)
        return ["".join(itertools.islice(texts, len(own))).strip() for own in sentences]

    return translate


def compare(given: argparse.Namespace) -> None:
    effort = "--effort", given.effort
    both = train(given, f"both-{given.effort}", "--base", given.base, *effort)
    systems = {"The base alone": alone(both), "Both": Translator(both).translate}
    if given.effort == "normal":
        systems["The memory alone"] = Translator(train(given, "memory")).translate
    sources, references = (lines_of(given.memory / f"test.{each}") for each in given.languages)
    rows = []
    for name, translate in systems.items():
        translate(["Warm up."])
        started = time.process_time()
        found = translate(sources)
        speed = len(sources) / (time.process_time() - started)
        scores = (
            score(found, [references]) for score in (sacrebleu.corpus_chrf, sacrebleu.corpus_bleu)
        )
        rows.append([name, *(f"{each.score:.1f}" for each in scores), f"{speed:.1f}"])
        (given.out / f"{name}, {given.effort}.txt").write_text("\n".join(found), encoding="utf-8")
    print_table(["System", "chrF", "BLEU", "Lines a CPU second"], rows)
    if given.peak:
        test = given.memory / f"test.{given.languages[0]}"
        peak = measure([*MTFLOWS, "translate", "--model", both], test).peak_bytes
        print(f"\nPeak memory of translate: {peak / 1e6:.0f} MB")


def fine_tuning(given: argparse.Namespace) -> None:
    """The dev loss as the CPU time passes, in our loop and then in a plain one."""
    import torch
    from transformers import AutoModelForSeq2SeqLM

    from mtcore.training.base import descent
    from mtcore.training.base.examples import examples_of
    from mtcore.training.base.fetching import fetch
    from mtcore.training.base.fine_tuning import MOST_DEV, ids_of

    system = Translator(train(given, "both-normal", "--base", given.base))
    base, folder = system.system.parts["base"], fetch(given.base).folder

    def read(part: str) -> list[descent.Ids]:
        sides = (lines_of(given.memory / f"{part}.{each}") for each in given.languages)
        steps = system.source, system.target
        return ids_of(base, list(examples_of(zip(*sides, strict=True), steps, Network.open(base))))

    pairs, dev = read("train"), descent.batches_of(read("dev")[:MOST_DEV], 0)
    passes = [descent.batches_of(pairs, seed) for seed in range(given.passes)]
    ours, spent = descent.Descent(folder, sum(map(len, passes))), 0.0
    for batches in passes:
        spent += cpu_seconds(ours.step, batches)
        ours.measure(dev, lambda: None)
        print(f"mtflows: {ours.losses[-1]:.3f} after {spent:.0f} s", flush=True)

    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    model.get_input_embeddings().requires_grad_(False)
    rate = descent.RATES.get(model.config.model_type, descent.RATE)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], rate)

    def loss_of(batch: list[descent.Ids]) -> Any:
        sources, labels = (
            torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, side)), True, -100)
            for side in zip(*batch, strict=True)
        )
        loss = model(sources.clamp_min(0), sources >= 0, labels=labels).loss
        return loss, int((labels >= 0).sum())

    def step(batch: list[descent.Ids]) -> None:
        loss_of(batch)[0].backward()
        optimizer.step()
        optimizer.zero_grad()

    spent = 0.0
    for seed in range(given.plain_passes):
        shuffled = random.Random(seed).sample(pairs, len(pairs))
        model.train()
        spent += cpu_seconds(step, [shuffled[at : at + 16] for at in range(0, len(pairs), 16)])
        model.eval()
        with torch.no_grad():
            losses = list(map(loss_of, dev))
        loss = sum(float(mean) * size for mean, size in losses) / sum(size for _, size in losses)
        print(f"A plain loop: {loss:.3f} after {spent:.0f} s", flush=True)
        if loss <= min(ours.losses):
            break


def cpu_seconds(step: Callable[[Any], None], batches: list[Any]) -> float:
    started = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
    for batch in batches:
        step(batch)
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2]) - started


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("work", choices=["compare", "fine-tuning"])
    flags.add_argument("--base", required=True, help="A model's name or folder.")
    flags.add_argument("--memory", required=True, type=Path)
    flags.add_argument("--languages", required=True, nargs=2)
    flags.add_argument("--out", required=True, type=Path, help="Keeps systems and translations.")
    flags.add_argument("--effort", default="normal", choices=["normal", "high"])
    flags.add_argument("--peak", action="store_true", help="Also measure the memory of translate.")
    flags.add_argument("--passes", type=int, default=2, help="Of our loop over the corpus.")
    flags.add_argument("--plain-passes", type=int, default=6, help="The most of the plain loop.")
    given = flags.parse_args()
    (compare if given.work == "compare" else fine_tuning)(given)


if __name__ == "__main__":
    main()
