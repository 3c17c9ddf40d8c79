"""Store small systems with their translations: python -m tests.released.make_systems NAME.tar.xz

Run this once for each release whose systems differ. Earlier samples stay as they are.
"""

import json
import os
from pathlib import Path

from tests.corpora import noisy_parallel, parallel, write_lines, write_parallel
from tests.released.make_sample import store, succeed

# Each of these depends on the rules by which raw text is cut, cased and joined.
AWKWARD = [
    "Der Hund (klein) sieht %s um 10:30, z.B. am 12/31/2025!",
    "„Die Katze“ trägt <b>einen</b> Hut &amp; {count} Bücher für 20 €.",
    "EIN HUND LÄUFT IM PARK. die Ärztin hat's Kinderbuch gefunden 👍🏽",
]


def build():
    for name, count, seed in (("raw", 150, 0), ("more", 200, 1), ("raw-dev", 20, 2)):
        write_parallel(Path(name), count, seed, tokenized=False)
    noisy_parallel(Path("tokens"), 150)
    noisy_parallel(Path("tokens-dev"), 20, 2)
    for out, text, dev, flags in (
        ("raw", "raw", "raw-dev", "--source-lang de --target-lang en"),
        ("tokenized", "tokens", "tokens-dev", "--tokenized"),
        ("versions", "raw", "raw-dev", "--keep-versions 2 --margin 100"),
        ("versions", "more", "raw-dev", "--keep-versions 2 --margin 100"),
    ):
        corpus = (
            f"--source {text}.de --target {text}.en --dev-source {dev}.de --dev-target {dev}.en"
        )
        succeed("train", *corpus.split(), *flags.split(), "--out", f"kept/{out}")
    os.chdir("kept")
    reads = []
    for model in ("raw", "tokenized", "versions", "versions/v0001"):
        lines = [source for source, _ in parallel(15, 3, model == "tokenized")] + AWKWARD
        command, stdin = ["translate", "--scores", "--model", model], "\n".join(lines)
        reads.append([command, stdin, succeed(*command, stdin=stdin)])
    write_lines(Path("expected.json"), [json.dumps(reads)])


if __name__ == "__main__":
    store(build)
