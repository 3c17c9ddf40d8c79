"""Record what each stage makes of fixed inputs: python -m tests.released.revisions

A stage is skipped where its fingerprint is stored already. So if its output changes while its
fingerprint stays, users keep stale results. This refuses to record such a change.
"""

import contextlib
import hashlib
import json
import re
import tempfile
from pathlib import Path

from flows import kinds
from tests.corpora import parallel, write_lines, zipfian
from tests.released.make_sample import succeed
from tests.released.make_systems import AWKWARD

RECORD = Path(__file__).with_name("revisions.json")
SETS = "--dev-source dev.de --dev-target dev.en --test-source dev.de --test-target dev.en"
BUILDS = {
    "system": f"train --source text.de --target text.en --source-lang de --target-lang en {SETS}",
    "counts": "count --input words --order 3",
    "sorted": "sort --input words",
    "lm": "lm --input words --order 3",
    "mixed": "interpolate --model kept/lm kept/system/lm --weights 1 1",
    "perplexity": "perplexity --input words --model kept/lm",
    "bayes": "naive-bayes --input labelled",
    "kmeans": "kmeans --input numbers.csv --k 2",
    "regression": "regression --input numbers.csv --target-column y",
    "grammar": "grammar --input trees",
    "trees": "parse --input dev.en --model kept/grammar",
}
_DECIMAL = re.compile(rb"\d+\.\d+(e[-+]\d+)?")


def build_all():
    """The fingerprint and the digest of every stage, by its folder."""
    awkward = [(line, line) for line in [*AWKWARD, "今日は学校に行きます。", "EU:ssa --lock _Save"]]
    for name, pairs in (("text", parallel(60, 0, False) + awkward), ("dev", parallel(8, 1, False))):
        for language, side in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
            write_lines(Path(f"{name}.{language}"), side)
    write_lines(Path("words"), zipfian(200))
    write_lines(Path("labelled"), ["pet\ta dog", "food\tsome jam", "pet\ta cat"])
    write_lines(Path("numbers.csv"), ["x,y", "1,2", "2,5", "9,18", "11,20"])
    write_lines(Path("trees"), ["(S (NP (DT The) (NN dog)) (VP (VBZ runs)))"])
    for name, command in BUILDS.items():
        succeed(*command.split(), "--out", f"kept/{name}")
    folders = sorted({path.parent for path in Path("kept").rglob("_manifest-*.json")})
    artifacts = {str(each.relative_to("kept")): kinds.open_any(str(each)) for each in folders}
    return {name: [each.fingerprint[:16], digest(each)] for name, each in artifacts.items()}


def digest(artifact):
    """Of its statistics and text, with decimals to three digits, on which processors agree."""
    statistics = {key: value for key, value in artifact.statistics.items() if "second" not in key}
    pieces = [json.dumps(statistics, sort_keys=True).encode()]
    pieces += [Path(part.url).read_bytes() for part in artifact.text or []]
    if kinds.exports(artifact) and not artifact.text:
        pieces.append(succeed("export", artifact.url).encode())
    rounded = _DECIMAL.sub(lambda number: b"%.3g" % float(number[0]), b"".join(pieces))
    return hashlib.sha256(rounded).hexdigest()[:16]


def unannounced(recorded, built):
    """The stages whose output has changed, though their fingerprint has not."""
    same = [name for name in built if recorded.get(name, [None])[0] == built[name][0]]
    return [name for name in same if recorded[name] != built[name]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        built = build_all()
    if stale := unannounced(json.loads(RECORD.read_text()) if RECORD.exists() else {}, built):
        raise SystemExit(f"Raise the revision of these stages first: {', '.join(stale)}")
    lines = [f" {json.dumps(name)}: {json.dumps(each)}" for name, each in built.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
