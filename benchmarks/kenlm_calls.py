"""Times the calls of a `kenlm` module, for `benchmarks.language_models`: MODULE ARPA TEXT."""

import importlib
import json
import sys
import time
import timeit
from pathlib import Path


def main(module: str, arpa: str, text: str) -> None:
    lines = Path(text).read_text("utf-8").split("\n")[:2000]
    words = " ".join(lines).split()
    started = time.perf_counter()
    kenlm = importlib.import_module(module)
    imported = time.perf_counter()
    model = kenlm.Model(arpa)
    loaded = time.perf_counter()
    model.score(lines[0])
    figures = {
        "Import the module, s": imported - started,
        "Load an ARPA file, s": loaded - imported,
        "The first score, s": time.perf_counter() - loaded,
    }

    def stepping() -> None:
        before, after = kenlm.State(), kenlm.State()
        for word in words:
            model.BaseScore(before, word, after)
            before, after = after, before

    for name, work, count in [
        ("BaseScore, µs", stepping, len(words)),
        ("A new State, µs", lambda: all(kenlm.State() for _ in words), len(words)),
        ("score of a sentence, µs", lambda: sum(map(model.score, lines)), len(lines)),
    ]:
        figures[name] = min(timeit.repeat(work, number=1, repeat=20)) / count * 1e6
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
