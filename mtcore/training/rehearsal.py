"""Compiles the kernels of training's later stages in other processes, while the first ones run.

A kernel is compiled for the types of its arguments, which only a call reveals. So each process
runs some stages on a small made-up corpus. A lock on each kernel keeps any from being done twice.
"""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import text_of
from mtcore.mapreduce.engine import Engine
from mtcore.models.classes.training import train_classes
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.phrases.building import build_phrase_table
from mtcore.models.phrases.settings import FOR_SYSTEMS
from mtcore.search.beam import derive
from mtcore.training.tuning.rounds import tune_system
from mtcore.training.tuning.settings import TuneSettings
from mtcore.translator.system import create_system
from storage import jit

_WORDS = [first + second for first in ("ba", "de", "ki", "lo", "mu") for second in "lmnrst"]


def made_up_pairs(count: int) -> tuple[list[str], list[str]]:
    """Sentences, and their translations word for word."""
    draw = random.Random(0)
    sentences = [draw.choices(_WORDS, k=draw.randint(3, 8)) for _ in range(count)]
    source = [" ".join(words) for words in sentences]
    return source, [" ".join(word[::-1] for word in words) for words in sentences]


@contextlib.contextmanager
def compiling_ahead(engine: Engine) -> Iterator[None]:
    """Does nothing unless the decoder is yet to be compiled, and there is a core to spare."""
    with contextlib.ExitStack() as stack:
        if engine.workers > 1 and not engine.scheduler and jit.is_worth_compiling(derive):
            for name in list(_REHEARSALS)[: engine.workers - 1]:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="mtflows-"))
                # If it fails, the run compiles for itself, and reports any fault that is real.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, name, folder],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                stack.callback(process.wait)
                stack.callback(process.kill)
        yield


def _decoding(engine: Engine, folder: str) -> None:
    sides = made_up_pairs(40)
    source, target = (text_of(engine, side) for side in sides)
    links = (" ".join(f"{at}-{at}" for at in range(len(line.split()))) for line in sides[0])
    corpora = encode(engine, source), encode(engine, target)
    url = f"{folder}/phrases"
    phrases = build_phrase_table(engine, *corpora, text_of(engine, links), url, FOR_SYSTEMS)
    model = train_lm(engine, corpora[1], f"{folder}/lm")
    system = create_system(engine, f"{folder}/system", phrases, [model])
    tune_system(engine, system, source, [target], f"{folder}/tuned", TuneSettings(iterations=2))


def _language_models(engine: Engine, folder: str) -> None:
    corpus = encode(engine, text_of(engine, made_up_pairs(40)[1]))
    train_lm(engine, corpus, f"{folder}/lm")
    train_classes(engine, corpus, f"{folder}/classes", 4)


_REHEARSALS = {"decoding": _decoding, "language-models": _language_models}


def rehearse(name: str, folder: str) -> None:
    with Engine(workers=1, scratch=folder) as engine:
        _REHEARSALS[name](engine, folder)


if __name__ == "__main__":
    rehearse(*sys.argv[1:])
