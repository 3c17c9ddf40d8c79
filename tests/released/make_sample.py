"""Store a small artifact of every kind: python -m tests.released.make_sample NAME.tar.xz

Run this once for each new format version. Earlier samples stay as they are.
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from mtflows import CellTable
from tests.conftest import run_in_process as cli
from tests.corpora import write_lines, write_parallel

BUILDS = {
    "system": "train --source text.de --target text.en --source-lang de --keep-versions 2 "
    "--dev-source text.de --dev-target text.en --test-source text.de --test-target text.en",
    "counts": "count --input text.en --order 2",
    "sorted": "sort --input text.en",
    "perplexity": "perplexity --input text.en --model kept/system/latest/lm",
    "job": "mapreduce --input text.en",
    "bayes": "naive-bayes --input labelled",
    "kmeans": "kmeans --input numbers.csv --k 2",
    "regression": "regression --input numbers.csv --target-column y",
    "grammar": "grammar --input trees",
    "trees": "parse --input text.en --model kept/grammar",
}
READS = [
    *((["export", name], "") for name in BUILDS),
    *(
        (["export", "system", "--part", part], "")
        for part in ("alignment", "phrases", "lm0", "lm1", "lm1-classes", "test", "evaluation")
    ),
    (["translate", "--model", "system"], "Der Hund läuft im Park."),
    (["links", "--model", "system"], "der Hund ||| the dog"),
    (["predict", "--model", "bayes"], "a dog"),
    (["predict", "--model", "kmeans"], "1,2"),
    (["predict", "--model", "regression"], "x\n4"),
]


def succeed(*arguments, stdin=""):
    result = cli(*arguments, stdin=stdin)
    assert result.status == 0, result.err
    return result.out


def build():
    write_parallel(Path("text"), 12, tokenized=False)
    write_lines(Path("labelled"), ["pet\ta dog", "food\tsome jam"])
    write_lines(Path("numbers.csv"), ["x,y", "1,2", "2,4", "9,18"])
    write_lines(Path("trees"), ["(S (NP (DT the) (NN dog)) (VP (VBZ runs)))"])
    for name, command in BUILDS.items():
        succeed(*command.split(), "--out", f"kept/{name}")
    with CellTable.create("kept/cells", ["family"]) as table:
        for value in ("old", "new"):
            table.put_many(["kept", "deleted"], "family", "column", [value] * 2)
        table.delete("deleted")
    succeed("store", "init", "sample", "--volume", "kept/volume", "--replicas", 1)
    for name, size in {"small": 10, "large": 40_000, "gone": 1}.items():
        succeed("store", "put", write_lines(Path(name), ["x" * size]), "chunkfs://sample/")
    succeed("store", "rm", "chunkfs://sample/gone")
    succeed("store", "append", "chunkfs://sample/small", stdin="record\n")
    os.chdir("kept")
    reads = [[command, stdin, succeed(*command, stdin=stdin)] for command, stdin in READS]
    Path("expected.json").write_text(json.dumps(reads))


def store(build):
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["FSSPEC_CONFIG_DIR"] = folder
        build()
        for report in Path().rglob("report.*"):
            report.write_text(report.read_text().replace(folder, "/sample"))
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(".")


if __name__ == "__main__":
    store(build)
