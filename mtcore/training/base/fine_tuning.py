"""The stage of `--effort high` for a system with a base: fine-tune it, and keep it if it wins."""

import json
import logging
import random
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.search.neural import network as networks
from mtcore.search.neural.network import END, UNKNOWN, Asked, Network
from mtcore.search.neural.pieces import joined
from mtcore.text.steps.chain import Steps
from mtcore.training.base.balancing import chrf
from mtcore.training.base.converting import quiet_transformers, write_base
from mtcore.training.base.examples import Example, examples_of
from mtcore.training.base.fetching import Pretrained
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.training.base.descent import Descent, Ids

# The cost is bounded by the pairs that are read, and by the steps on them.
MOST_PAIRS, MOST_STEPS, MOST_PASSES = 40_000, 2000, 3
MOST_DEV, LEAST_DEV = 200, 10
_ONE_IN = 12  # examples is held out where there is no dev set
_ROUNDS, _PATIENCE = 6, 2  # measurements of the dev loss, and those that may fail to lower it
_SAVE_SECONDS = 20
_RUNS = 200  # of lines, in a large corpus's sample
_CHECKPOINT = "checkpoint-"

log = logging.getLogger("mtflows")


def fine_tune(
    engine: Engine,
    model: Pretrained,
    base: Artifact,
    steps: tuple[Steps, Steps],
    corpus: Sequence[Text],
    dev: Sequence[Text],
    out: str,
) -> Artifact:
    """A base if its statistics say that it "won". `corpus` and `dev` are raw text."""
    inputs = [base.fingerprint, *(text.fingerprint for text in (*corpus, *dev[:2]))]

    def build(draft: Draft) -> None:
        network = Network.open(base)
        train, held = _examples(network, steps, corpus, dev)
        draft.statistics = {"won": False, "examples": len(train)}
        if len(held) < LEAST_DEV or not train:
            log.warning("There are too few pairs to fine-tune the base on.")
            return
        checkpoint = files.join(out, _CHECKPOINT + fingerprint(inputs)[:12])
        with tempfile.TemporaryDirectory(prefix="mtflows-") as scratch, quiet_transformers():
            ids = [ids_of(base, examples) for examples in (train, held)]
            descent = _descend(engine, model, ids[0], ids[1], checkpoint)
            tuned = Pretrained(model.name, Path(scratch, "model"))
            _copy_all_but_weights(model, tuned)
            descent.write_best(tuned.folder)
            draft.statistics |= {"steps": descent.done, "dev_losses": descent.losses}
            del descent
            trial = Draft(str(Path(scratch, "base")), str(Path(scratch, "base")))
            write_base(trial, tuned, tuple(base.parameters["languages"]))
            converted = trial.commit(base.kind, base.version, {}, "")
            before, after = (_score(each, held) for each in (network, Network(converted)))
            draft.statistics |= {"won": after > before, "dev_chrf": [before, after]}
            log.info("Fine-tuning took the base's dev chrF from %.2f to %.2f.", before, after)
            if after > before:
                files.copy_folder(converted.data(), draft.data())
                draft.statistics |= converted.statistics

    stage = engine.stage(
        "fine-tune",
        out,
        kind=networks.KIND,
        version=networks.VERSION,
        revision=2,
        parameters={},
        inputs=inputs,
        build=build,
    )
    for name in files.children(out):
        if name.startswith(_CHECKPOINT):
            files.remove(files.join(out, name))
    return stage


def _sample(sides: Sequence[Text], most: int) -> list[tuple[str, str]]:
    """Runs of lines from all through the text."""
    lines = sides[0].lines
    size, step = (lines, lines) if lines <= most else (most // _RUNS, lines // _RUNS)
    pairs = [
        pair
        for start in range(0, lines, step)
        for own in [[s.read(start, min(start + size, lines)).to_strings() for s in sides[:2]]]
        for pair in zip(*own, strict=True)
    ]
    return random.Random(0).sample(pairs, min(most, len(pairs)))


def _examples(
    network: Network, steps: tuple[Steps, Steps], corpus: Sequence[Text], dev: Sequence[Text]
) -> tuple[list[Example], list[Example]]:
    """Those to learn, and those to stop by. No source of the dev set is learned."""
    train = list(dict.fromkeys(examples_of(_sample(corpus, MOST_PAIRS), steps, network)))
    held = train[: min(len(train) // _ONE_IN, MOST_DEV)]
    if dev:
        held = list(examples_of(_sample(dev, dev[0].lines), steps, network))
    unseen = {example.source for example in held}
    return [example for example in train if example.source not in unseen], held[:MOST_DEV]


def ids_of(base: Artifact, examples: list[Example]) -> list["Ids"]:
    """A converted model lists its pieces in the order of the original's ids."""
    before, _, start = networks.Framing(**base.statistics["framing"])
    sides = []
    for at, (name, first) in enumerate(
        zip(base.statistics["vocabularies"], (before, start), strict=True)
    ):
        ids = {piece: n for n, piece in enumerate(json.loads(files.read_bytes(base.data(name))))}
        framed = ([*first, *example[at], END] for example in examples)
        sides.append([[ids.get(piece, ids[UNKNOWN]) for piece in pieces] for pieces in framed])
    return list(zip(*sides, strict=True))


def _descend(
    engine: Engine, model: Pretrained, train: list["Ids"], held: list["Ids"], checkpoint: str
) -> "Descent":
    from mtcore.training.base.descent import Descent, batches_of

    batches = [batch for seed in range(MOST_PASSES) for batch in batches_of(train, seed)]
    batches, dev = batches[:MOST_STEPS], batches_of(held, 0)
    descent = Descent(model.folder, len(batches))
    if files.exists(checkpoint):
        descent.resume(files.read_bytes(checkpoint))
        log.info("Fine-tuning resumes after step %d of %d.", descent.done, len(batches))
    first, saved = descent.done, time.monotonic()

    def tick() -> None:
        engine.run.tick("Fine-tuning", descent.done - first, len(batches) - first)

    ends = {-(-len(batches) * (at + 1) // _ROUNDS) for at in range(_ROUNDS)}
    while descent.done < len(batches) and not _has_stalled(descent.losses):
        descent.step(batches[descent.done])
        tick()
        if descent.done in ends:
            descent.measure(dev, tick)
            log.info("Fine-tuning step %d: dev loss %.3f", descent.done, descent.losses[-1])
        if time.monotonic() - saved > _SAVE_SECONDS * (1 if descent.done in ends else 6):
            with files.naming("write", checkpoint), files.creating(checkpoint) as file:
                descent.save(file)
            saved = time.monotonic()
    engine.run.tick("Fine-tuning", 1, 1)
    return descent


def _has_stalled(losses: list[float]) -> bool:
    return len(losses) > _PATIENCE and min(losses) < min(losses[-_PATIENCE:])


def _copy_all_but_weights(model: Pretrained, copy: Pretrained) -> None:
    copy.folder.mkdir()
    for path in model.small_files():
        if ".index." not in path.name:
            shutil.copyfile(path, copy.folder / path.name)


def _score(network: Network, held: list[Example]) -> float:
    found = network.translate([Asked(example.source) for example in held], 1, 1 << 30)
    texts = [joined(best.pieces)[0] for [best] in found]
    return chrf(texts, [joined(example.target)[0] for example in held])
