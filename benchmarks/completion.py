"""How often completion gives the next word, and how often the service tells a line's language.

    python -m benchmarks.completion --model SYSTEM --source dev.de --target dev.en [--lines 100]

The first half of each reference is the prefix. Its next word is compared with that of the
completion, and with the word at that place of the plain translation.
"""

import argparse

from benchmarks.measure import lines_of, print_table
from flows.service.systems import Systems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "source", "target":
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--lines", type=int, default=100, help="to complete")
    given = parser.parse_args()
    systems, sides = Systems([given.model], (None, None), {}), (given.source, given.target)
    [served], (sources, references) = systems.all, map(lines_of, sides)
    some = sources[: given.lines]
    plain = completed = 0
    for source, reference, best in zip(some, references, served.last.translate(some), strict=False):
        words = reference.split()
        half = len(words) // 2
        text = served.last.complete(source, "".join(f"{word} " for word in words[:half]))
        completed += text.split()[half : half + 1] == words[half : half + 1]
        plain += best.split()[half : half + 1] == words[half : half + 1]
    rows = [("Next word, completed", completed, len(some)), ("Next word, plain", plain, len(some))]
    for code, lines in zip(served.codes, (sources, references), strict=True):
        right = sum(systems.detect(line)[0].language == code for line in lines)
        rows.append((f"Detected as {code}", right, len(lines)))
    print_table(["What", "Right", "Of"], rows)


if __name__ == "__main__":
    main()
