"""Store what a translator keeps, with its answers: python -m tests.released.make_products NAME

The sample has a memory, a glossary, lessons, versions, translated documents, a cleaned corpus and
a system of high effort. Run this once for each release that stores them differently. Earlier
samples stay as they are.
"""

import contextlib
import dataclasses
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx

import mtflows
from mtflows import kenlm
from tests.corpora import noisy_parallel, parallel, write_lines, write_parallel, zipfian
from tests.released.make_sample import store, succeed
from tests.released.make_systems import AWKWARD

STORED = [
    ("Seite 1 von 2", "Page 1 of 2"),
    ("<b>%s</b> öffnen", "Open <b>%s</b>"),
    ("Der Hund wartet.", "The hound is waiting."),
]
LESSONS = [
    [("Der Vogel schläft.", "The parrot sleeps."), ("Ein Igel läuft.", "A hedgehog runs.")],
    [("Die Katze springt.", "This lesson is taken back.")],
    [("Der Mann holt die Gießkanne.", "The man fetches the watering can.")],
]
DOCUMENTS = {
    "a.md": ["# Der Hund läuft.", "", "Die Frau sieht *eine Blume*."],
    "b.txt": ["Das Kind springt im Garten."],
    "pages/c.html": ['<html lang="de"><p>Der Mann trägt einen Hut.</p></html>'],
}
NEW = [source for source, _ in parallel(10, 9, tokenized=False)]
TAUGHT = [source for lesson in LESSONS for source, _ in lesson]
REMEMBERED = ["Seite 7 von 9", "<i>{name}</i> öffnen", "Der Hund wartet."]
GERMAN = "--source-lang de --target-lang en"
DEV = "--dev-source dev.de --dev-target dev.en"
# Each group is one test. A read is a command, and perhaps its lines of input.
READS = {
    "memory and glossary": [
        ("translate --model plain --scores", [*NEW, *AWKWARD, *REMEMBERED, "Ein Pferd in Berlin."]),
        ("translate --model plain --no-memory", REMEMBERED),
        ("inspect plain --nearest 'Seite 1 von 2!'", []),
        ("export plain --part glossary", []),
        ("export plain --part phrases", []),
        ("export plain --part lm0", []),
        ("tokenize --model plain", AWKWARD),
        ("links --model plain", ["Der Hund läuft. ||| The dog runs."]),
    ],
    "lessons": [
        ("learn --model taught --list", []),
        ("export taught --format tmx", []),
        ("translate --model taught", [*TAUGHT, "Der Igel sieht die Gießkanne."]),
    ],
    "versions": [
        ("learn --model versions --list", []),
        ("translate --model versions", [*NEW, TAUGHT[0]]),
        ("translate --model versions/v0001", NEW),
    ],
    "high effort": [("translate --model high --scores --no-memory", [*NEW, *AWKWARD])],
    "documents": [("export documents", [])],
    "cleaned corpus": [
        (f"export cleaned --format {name}", [])
        for name in ("pairs", "source", "target", "scores", "dropped")
    ],
    "language models": [
        *((f"score --model {name}", ["w1 w2 w3", "w0 new"]) for name in ("imported", "letters")),
        ("export scored --part head", []),
    ],
}
PYTHON = [
    "Translator('plain').translate(['Der Hund läuft.', 'Seite 3 von 4'])",
    "[(t.text, t.from_memory, t.terms) for t in Translator('plain').best(['Das Pferd läuft.'])]",
    "Translator('plain').best(['Ein <b>Hund</b> springt.'], links=True)[0].spans",
    "Translator('plain', glossary={'Hund': 'pug'}).translate(['Der Hund springt am Strand.'])",
    "Translator('plain', exact_matches=False).translate(['Der Hund wartet.'])",
    "Translator('plain').complete('Der Hund läuft im Park.', 'A dog ')",
    "[(m.percent, m.target, m.learned) for m in Translator('plain').nearest('Seite 1 von 2!')]",
    "Translator('taught', lessons=False).translate(['Der Vogel schläft.'])",
    "tuple(Translator('taught').learn([('Ein Wal.', 'A whale.')]))",
    "tuple(Translator('taught').undo(1))",
    "Aligner('plain').project_tags('Der <b>Hund</b> läuft.', 'The dog runs.')",
    "round(kenlm.Model('lm.binary').score('w1 w2', bos=False), 4)",
    "[(round(p, 4), n, new) for p, n, new in kenlm.Model('imported').full_scores('w1 w0 new')]",
    "round(LanguageModel('letters').perplexity('w1 w2'), 3)",
]
_PAIR = {"source": "de", "target": "en"}
REQUESTS = [
    ("/health", None),
    ("/languages", None),
    ("/frontend/settings", None),
    ("/translate", {"q": "Der Hund läuft.", **_PAIR}),
    ("/translate", {"q": ["Der Hund läuft.", "Seite 3 von 4"], **_PAIR}),
    ("/translate", {"q": "<p>Der Hund läuft.</p>", "format": "html", **_PAIR}),
    ("/translate", {"q": "Der Hund läuft.", "source": "auto", "target": "en", "alternatives": 1}),
    ("/translate", {"source": "de"}),
    ("/detect", {"q": "Der Hund läuft."}),
    ("/suggest", {"q": "Ein Wal.", "s": "A whale.", **_PAIR}),
    ("/translate", {"q": "Ein Wal.", **_PAIR}),
]


def evaluate(expression):
    """Its value as JSON would hold it."""
    used = {name: getattr(mtflows, name) for name in mtflows.__all__ if name in expression}
    return json.loads(json.dumps(eval(expression, used | {"kenlm": kenlm})))


@contextlib.contextmanager
def service(model):
    """A function that makes a request of `mtflows api`, and gives the status and the answer."""
    command = [sys.executable, "-m", "flows", "api", "--port", "0", "--learn", "--model", model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stderr)
            url = next(filter(None, addresses))[0]
            with httpx.Client(base_url=url, timeout=280, trust_env=False) as client:

                def ask(route, body):
                    answer = client.request("POST" if body else "GET", route, json=body)
                    return [answer.status_code, answer.json()]

                yield ask
        finally:
            process.kill()


def run(line):
    return succeed(*line.split())


def write_pairs(name, pairs):
    return write_lines(Path(name), map("\t".join, pairs))


def build_systems():
    write_parallel(Path("dev"), 20, 2, tokenized=False)
    write_pairs("first.tsv", parallel(100, 0, tokenized=False) + STORED)
    write_pairs("second.tsv", parallel(60, 1, tokenized=False))
    write_lines(Path("terms.tsv"), ["Pferd\tpony", "Berlin"])
    run(f"train --bitext first.tsv {GERMAN} {DEV} --glossary terms.tsv --out kept/plain")
    shutil.copytree("kept/plain", "kept/taught")
    for number, pairs in enumerate(LESSONS):
        run(f"learn --model kept/taught --bitext {write_pairs(f'lesson{number}.tsv', pairs)}")
    run("learn --model kept/taught --undo --lesson 2")
    for corpus in ("first.tsv", "first.tsv --background second.tsv --metric chrf"):
        flags = "--keep-versions 2 --margin 100 --out kept/versions"
        run(f"train --bitext {corpus} {GERMAN} {DEV} {flags}")
    run("learn --model kept/versions --bitext lesson0.tsv")
    from mtcore.training import effort

    # The format is that of the usual networks, which would take megabytes.
    for task, settings in effort.NETWORKS.items():
        effort.NETWORKS[task] = dataclasses.replace(settings, width=2, hidden=16, batch=64, noise=8)
    run(f"train --bitext first.tsv {GERMAN} {DEV} --effort high --out kept/high")


def build_others():
    for name, lines in DOCUMENTS.items():
        (path := Path("kept/site", name)).parent.mkdir(parents=True, exist_ok=True)
        write_lines(path, lines)
    run("documents --model kept/plain --input kept/site --out kept/documents")
    source, target = (each.read_text().splitlines() for each in noisy_parallel(Path("web"), 200))
    faults = [(source[0], target[0]), (source[1], source[1]), (source[2], target[9]), ("a", "")]
    write_pairs("web.tsv", [*zip(source, target, strict=True), *faults])
    run("clean --bitext web.tsv --out kept/cleaned")
    write_lines(Path("words"), lines := zipfian(100))
    write_lines(Path("records.jsonl"), [json.dumps({"text": line}) for line in lines[:12]])
    run("lm --input words --order 3 --out lm")
    run("lm --input words --order 3 --units characters --out kept/letters")
    run("export lm --format kenlm --to kept/lm.binary")
    run("import kept/lm.binary --out kept/imported")
    run("perplexity --model lm --input records.jsonl --text-field text --buckets --out kept/scored")


def build():
    build_systems()
    build_others()
    # Some answers are to lessons, which must not reach the sample.
    with contextlib.chdir(shutil.copytree("kept", "asked")):
        expected = {
            group: [
                [shlex.split(line), text, succeed(*shlex.split(line), stdin=text)]
                for line, lines in reads
                for text in ["\n".join(lines)]
            ]
            for group, reads in READS.items()
        }
        expected["python"] = [[each, evaluate(each)] for each in PYTHON]
        with service("versions") as ask:
            expected["http"] = [[*request, ask(*request)] for request in REQUESTS]
    os.chdir("kept")
    write_lines(Path("expected.json"), [json.dumps(expected)])


if __name__ == "__main__":
    store(build)
