"""The noise that crawls have, planted in real pairs."""

import random
import re
import string
from collections.abc import Sequence

Pair = tuple[str, str]

SPOILED = ("numbers", "mojibake", "neighbour", "misaligned", "truncated", "language", "copy")
ADDED = ("near-copy", "boilerplate")
KINDS = (*SPOILED, *ADDED)
_TEMPLATE_PAIRS = 100
_ENCODINGS = ("cp1252", "latin-1", "mac-roman")


def plant(
    pairs: Sequence[Pair],
    third: Sequence[str],
    share: float,
    side: int,
    seed: int,
    kinds: Sequence[str] = KINDS,
) -> tuple[list[Pair], list[str]]:
    """The pairs, with up to `share` of each kind of noise on one side, and the kind of each.

    A line of `third` stands in for the line of the same number, so it may well translate it.
    """
    chance, planted = random.Random(seed), ["clean"] * len(pairs)
    noisy, count = [[*pair] for pair in pairs], round(share * len(pairs))
    for kind in (kind for kind in SPOILED if kind in kinds):
        left = count
        for row in chance.sample(range(len(pairs)), len(pairs)):
            if left and planted[row] == "clean":
                line = _spoiled(kind, pairs, third, row, side, chance)
                if line and line != pairs[row][side]:
                    noisy[row][side], planted[row], left = line, kind, left - 1
    rows = [(row, tuple(pair), planted[row]) for row, pair in enumerate(noisy)]
    good = [row for row, kind in enumerate(planted) if kind == "clean"]
    for row in chance.sample(good, count * ("near-copy" in kinds)):
        copy = tuple(_respelled(line, chance) for line in pairs[row])
        rows.append((chance.uniform(row, len(pairs)), copy, "near-copy"))
    for row in chance.sample(good, -(-count // _TEMPLATE_PAIRS) * ("boilerplate" in kinds)):
        form = chance.choice(["{} (+1 555 {})", "{} www.shop{}.com/a{word}", "{} {word}@{}.org"])
        for _ in range(_TEMPLATE_PAIRS):
            number, word = (
                chance.randrange(10**4),
                "".join(chance.sample(string.ascii_lowercase, 5)),
            )
            pair = tuple(form.format(line, number, word=word) for line in pairs[row])
            rows.append((chance.uniform(0, len(pairs)), pair, "boilerplate"))
    rows.sort(key=lambda row: row[0])
    return [pair for _, pair, _ in rows], [kind for _, _, kind in rows]


def _spoiled(
    kind: str,
    pairs: Sequence[Pair],
    third: Sequence[str],
    row: int,
    side: int,
    chance: random.Random,
) -> str | None:
    """None if the pair does not lend itself to this kind."""
    line, other = pairs[row][side], pairs[row][1 - side]
    if kind == "numbers":
        shared = [
            each for each in re.finditer(r"\b\d+\b", line) if each[0] in re.findall(r"\d+", other)
        ]
        if not shared:
            return None
        old = chance.choice(shared)
        new = int(old[0]) + chance.choice([1, 2, 10, chance.randrange(3, 1000)])
        return f"{line[: old.start()]}{new}{line[old.end() :]}"
    if kind == "mojibake":
        if chance.random() < 0.25:
            return re.sub(r"[^\0-\x7f]", "\ufffd", line, count=1)
        return line.encode().decode(chance.choice(_ENCODINGS), "replace")
    if kind == "truncated":
        # Words with their spaces, or characters in a script that has no spaces
        unspaced = any("\u3040" <= letter <= "\u9fff" for letter in line)
        pieces = list(line) if unspaced else [f"{word} " for word in line.split()]
        kept = pieces[: max(int(chance.uniform(0.3, 0.6) * len(pieces)), 1)]
        return "".join(kept).strip() if len(pieces) > 3 else None
    if kind == "neighbour":
        return pairs[min(max(row + chance.choice([-1, 1]), 0), len(pairs) - 1)][side]
    if kind == "language":
        return third[row % len(third)]
    return other if kind == "copy" else chance.choice(pairs)[side]


def _respelled(line: str, chance: random.Random) -> str:
    return chance.choice(
        [
            line.upper(),
            line.title(),
            line.rstrip(".!?。 ") + "!",
            f"« {line} »",
            line.replace(",", "").replace(" ", "  ", 1),
        ]
    )
