"""Whether slips stay in their sentence, whether terms carry over, and what a lesson costs.

python -m benchmarks.corrections runs/en-de --taught dev.en dev.de --test test.en test.de

The system is copied, so its own lessons stay as they are. A term is a frequent source word whose
usual translation is replaced, by a made-up word and by another word of the target language.
"""

import argparse
import random
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.learning import Pairs, pairs_of, stream
from benchmarks.measure import print_table
from mtcore.translator.lessons.changes import alike
from mtflows import Translator

SHORTEST = 4  # letters of a term


def has(word: str, text: str) -> bool:
    return bool(re.search(rf"\b{word}\b", text, re.IGNORECASE))


def replaced(pair: tuple[str, str], old: str, new: str) -> tuple[str, str]:
    return pair[0], re.sub(rf"\b{old}\b", new, pair[1], flags=re.IGNORECASE)


def terms(
    translator: Translator, taught: Pairs, test: Pairs, count: int
) -> Iterator[tuple[str, str, Pairs, list[str]]]:
    """A word, its usual translation, the pairs to teach, and the other sources that have both."""
    words = Counter(
        w for source, _ in test for w in re.findall(rf"\b[a-z]{{{SHORTEST},}}\b", source)
    )
    sources = [source for source, _ in test]
    found = [x for x in zip(sources, translator.best(sources), strict=True) if not x[1].from_memory]
    for word, _ in words.most_common():
        [usual] = translator.translate([word])
        if not usual.isalpha() or len(usual) <= SHORTEST or usual.lower() == word:
            continue
        own = [pair for pair in taught if has(word, pair[0]) and has(usual, pair[1])]
        # A sentence that keeps another form of the old word corrects nothing.
        own = [
            x
            for x in own
            if not any(alike(w, usual) for w in re.findall(r"\w+", replaced(x, usual, "")[1]))
        ]
        others = [source for source, best in found if has(word, source) and has(usual, best.text)]
        if len(own) >= 2 and len(others) >= 2 and (count := count - 1) >= 0:
            yield word, usual, own, others[:10]


def corrections(translator: Translator, taught: Pairs, test: Pairs, count: int) -> None:
    rng, totals = random.Random(1), Counter[tuple[str, str]]()
    known = sorted({w for _, text in test for w in re.findall(r"\b[^\W\d_]{6,}\b", text)})

    def try_out(name: str, lessons: Pairs, others: list[str], before: list[str], new: str) -> None:
        for pair in lessons:
            translator.learn([pair], carry_over="word" in name)
        after = translator.translate(others)
        for _ in translator.lessons():
            translator.undo()
        totals[name, "Other messages"] += len(others)
        totals[name, "Changed"] += sum(a != b for a, b in zip(before, after, strict=True))
        totals[name, "With the new word"] += sum(
            new.lower() in b.lower() and new.lower() not in a.lower()
            for a, b in zip(before, after, strict=True)
        )

    for _, usual, own, others in terms(translator, taught, test, count):
        before, (first, second) = translator.translate(others), rng.sample(own, 2)
        typo = usual[0] + usual[2] + usual[1] + usual[3:]
        edited = first[0], translator.translate([first[0]])[0]
        for name, pair in [("the system's own text", edited), ("a person's text", first)]:
            new = rng.choice([typo, "TODO"])
            try_out(f"A slip in {name}", [replaced(pair, usual, new)], others, before, new)
        for name, new in [("made-up", "Zorbel"), ("known", rng.choice(known))]:
            lessons = [replaced(pair, usual, new) for pair in (first, second)]
            try_out(f"A {name} term, in two sentences", lessons, others, before, new)
        lesson = replaced(edited, usual, new)
        if lesson != edited:
            try_out(
                "A term on the user's word, in the system's text", [lesson], others, before, new
            )
        try_out("A term on the user's word, in a person's text", lessons[:1], others, before, new)
    columns = ["Other messages", "Changed", "With the new word"]
    names = dict.fromkeys(name for name, _ in totals)
    print_table(["Taught", *columns], [[x, *(str(totals[x, y]) for y in columns)] for x in names])


def costs(translator: Translator, taught: Pairs, test: Pairs, count: int) -> None:
    """The many pairs are each two of the taught ones, end to end."""
    rng, sources = random.Random(1), iter([source for source, _ in test])
    short = sorted(taught, key=lambda pair: len(pair[0]))[: len(taught) * 2 // 3]
    halves = (rng.sample(short, 2) for _ in range(count))
    translator.learn([(f"{a[0]} {b[0]}", f"{a[1]} {b[1]}") for a, b in halves])
    translator.translate([next(sources)])
    rows = []
    steps = {"Nothing": lambda _: None, "A lesson": lambda pair: translator.learn([pair])}
    for name, step in (steps | {"An undo": lambda _: translator.undo()}).items():
        started = time.perf_counter(), time.process_time()
        for pair in test[-10:]:
            step(pair)
            translator.translate([next(sources)])
        spent = time.perf_counter() - started[0], time.process_time() - started[1]
        rows.append([name, *(f"{100 * seconds:.0f}" for seconds in spent)])
    print_table([f"After {count:,} pairs: this, then a translation", "ms", "CPU ms"], rows)


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    flags.add_argument("system", type=Path)
    flags.add_argument("--taught", nargs="+", required=True)
    flags.add_argument("--test", nargs="+", required=True)
    flags.add_argument("--terms", type=int, default=20)
    flags.add_argument("--stream", action="store_true", help="Teach each test pair in turn.")
    flags.add_argument("--after", type=int, default=0, help="Time a lesson after so many pairs.")
    given = flags.parse_args()
    taught, test = pairs_of(given.taught), pairs_of(given.test)
    with tempfile.TemporaryDirectory() as folder:
        ignored = shutil.ignore_patterns("lessons")
        translator = Translator(shutil.copytree(given.system, f"{folder}/system", ignore=ignored))
        if given.terms:
            corrections(translator, taught, test, given.terms)
        if given.stream:
            stream(translator, test)
        if given.after:
            costs(translator, taught, test, given.after)


if __name__ == "__main__":
    main()
