from pathlib import Path

import numpy as np

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import scan
from mtcore.models.lm.estimate.training import train_lm
from mtflows import Engine

LIMIT = 400_000_000
TOKENS = 3_000_000  # whose 5-grams, all at once, take more than the limit


def write_text(path, tokens):
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (tokens, 4), np.uint8)
    letters[:, 3] = ord(" ")
    letters[19::20, 3] = ord("\n")
    path.write_bytes(letters.tobytes())
    return str(path)


def estimate(engine, text, out):
    return train_lm(engine, encode(engine, scan(engine, [text])), str(out))


def test_no_worker_passes_its_memory_limit(engine, tmp_path):
    def process_and_peak():
        status = dict(
            line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines()
        )
        return int(status["Pid"]), 1024 * int(status["VmHWM"].split()[0])

    # The compiler's memory is not a task's, so the kernels are compiled here first.
    estimate(engine, write_text(tmp_path / "small", 100_000), tmp_path / "warm")
    with Engine(workers=1, memory=LIMIT) as limited:
        [(process, _)] = limited.client.run(process_and_peak).values()
        model = estimate(limited, write_text(tmp_path / "text", TOKENS), tmp_path / "lm")
        [(survivor, peak)] = limited.client.run(process_and_peak).values()
    assert model.statistics["words"] == TOKENS
    assert survivor == process and peak < LIMIT
