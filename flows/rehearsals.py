"""Every command that has kernels, on small made-up files. To run one is to compile its kernels."""

import contextlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from flows import catalog

# The longest is first. A script needs nothing that another one makes.
SCRIPTS = {
    "translation": """
        train --config corpus.toml --out system
        translate --model system < few
        translate --model system --scores --no-memory < new
        decode --model system --input new --nbest 2 --links --out decoded
        tune --model system --source few --target few.target --metric chrf --out chrf
        learn --model system --bitext lesson
        translate --model system --glossary terms < new
        decode --model system --input new --tables served --out served
        export system --part phrases
    """,
    "high effort": """
        train --config corpus.toml --effort high --metric chrf --out system
        translate --model system < new
    """,
    "language models": """
        lm --input target --order 3 --out lm
        lm --input source --order 3 --prune-entropy 1e-4 --out pruned
        score --model lm < target
        perplexity --model lm --input target --out scored
        interpolate --model lm pruned --held-out few --out mixed
        export lm --to lm.arpa
        export lm --format kenlm --to lm.binary
        score --model lm.arpa < target
        score --model lm.binary < target
        import lm.arpa --out imported
        lm --input few --order 3 --units characters --out characters
        count --input target --order 3 --sentence-markers --out counts
        count --input target --phrases few.target --out listed
        export counts
        lm --input numbers --order 5 --out wide
        lm --input numbers --order 9 --out wider
        lm --counts counts --order 3 --smoothing stupid-backoff --out backoff
        score --model backoff < target
    """,
    "alignment": """
        align --source source --target target --out alignment
        links --model alignment --scores < pairs
        export alignment
        phrases --source source --target target --links alignment --out phrases
        export phrases
        clean --source source --target target --out cleaned
        align --source-files source.txt --target-files target.txt --out sentences
    """,
    "jobs and learners": """
        sort --input source --out sorted
        sort --input lesson --key-field 2 --numeric --unique --out numeric
        mapreduce --input lesson --mapper cat --reducer cat --reducers 2 --out reduced
        naive-bayes --input labelled --out classifier
        predict --model classifier < source
        kmeans --input points.csv --k 2 --out clusters
        regression --input points.csv --target-column 2 --out line
        grammar --input trees --out grammar
        parse --model grammar --input few --out parsed
    """,
}
_CORPUS = {"source": "source", "target": "target", "dev-source": "few", "dev-target": "few.target"}


def _write_inputs() -> None:
    from mtcore.training.rehearsal import made_up_pairs

    source, target = made_up_pairs(300)
    pairs, first = list(zip(source, target, strict=True)), source[0].split()
    inputs = {
        "source": source[10:],
        "target": target[10:],
        "source.txt": source,
        "target.txt": target,
        "few": source[:10],
        "few.target": target[:10],
        "new": [*source[:10], f"{first[0]} {first[1]}{first[2]} Name, 12 <b>{first[2]}</b>."],
        "corpus.toml": [f'{flag} = "{name}"' for flag, name in _CORPUS.items()],
        "pairs": map(" ||| ".join, pairs[:10]),
        "lesson": map("\t".join, pairs[:3]),
        "numbers": (f"{at} {at % 7}" for at in range(5000)),  # Many words are sorted another way.
        "terms": [f"{first[0]}\tterm"],
        "labelled": (f"{len(line) % 2}\t{line}" for line in source),
        "points.csv": (f"{at},{at * at % 7}" for at in range(20)),
        "trees": (f"(S (N {a}) (VP (V {b}) (N {c})))" for a, b, c, *_ in map(str.split, source)),
    }
    for name, lines in inputs.items():
        Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def scripts() -> dict[str, str]:
    """Those above, and the `REHEARSAL` of each command that has one."""
    commands = {name: catalog.load(name) for name in catalog.FLOWS | catalog.TOOLS}
    own = {name: each.REHEARSAL for name, each in commands.items() if hasattr(each, "REHEARSAL")}
    return SCRIPTS | own


def rehearse(script: str, run: Callable[[list[str]], int]) -> None:
    """`run` is the command line."""
    with tempfile.TemporaryDirectory(prefix="mtflows-") as folder, contextlib.chdir(folder):
        _write_inputs()
        _run_lines(scripts()[script], run)


def _run_lines(script: str, run: Callable[[list[str]], int]) -> None:
    for line in script.strip().splitlines():
        command, _, redirected = line.partition(" < ")
        name, *flags = command.split()
        flags += ["--direct", "--workers", "1"] if name in catalog.FLOWS else []
        with open(redirected or "few", encoding="utf-8") as sys.stdin:
            if run([name, *flags]):
                sys.exit(f"This failed: mtflows {line.strip()}")
