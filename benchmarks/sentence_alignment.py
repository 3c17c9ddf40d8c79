"""Sentence alignment of a corpus that is cut into documents, with lines dropped and joined.

    python -m benchmarks.sentence_alignment train.en train.fr --skip 100000 --lines 200000

A true pair is a smallest group of lines of both sides that share lines of the corpus. A found pair
counts only if it is exactly that.
"""

import argparse
import gc
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.measure import lines_of, print_table, write_lines
from mtcore.corpus.paired.reading import read_file_pairs

DROPPED = JOINED = 0.05


def damaged(count: int, draw: random.Random) -> list[list[int]]:
    """For each line of one side, the lines of the corpus that it holds."""
    groups: list[list[int]] = []
    for line in range(count):
        chance = draw.random()
        if chance < JOINED and groups:
            groups[-1].append(line)
        elif chance >= JOINED + DROPPED or chance < JOINED:
            groups.append([line])
    return groups


def true_pairs(sides: list[list[list[int]]]) -> list[tuple[list[int], list[int]]]:
    """As the lines of the corpus that each side of a pair has."""
    pairs: list[tuple[list[int], list[int]]] = []
    shared = set.intersection(*({line for group in side for line in group} for side in sides))
    groups = [(own, at) for at, side in enumerate(sides) for own in side if shared & set(own)]
    last = -1
    for group, at in sorted(groups, key=lambda each: min(shared & set(each[0]))):
        if min(shared & set(group)) > last:
            pairs.append(([], []))
        pairs[-1][at].extend(group)
        last = max(last, *(shared & set(group)))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs=2)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--document", type=int, default=200, help="lines in each")
    asked, draw, truth = parser.parse_args(), random.Random(1), Counter[tuple[str, ...]]()
    corpus = [lines_of(url)[asked.skip :][: asked.lines] for url in asked.sides]
    with tempfile.TemporaryDirectory() as scratch:
        folders, written = [Path(scratch, name) for name in ("source", "target")], 0
        for start in range(0, len(corpus[0]), asked.document):
            texts = [side[start : start + asked.document] for side in corpus]
            sides = [damaged(len(texts[0]), draw) for _ in texts]
            for folder, text, groups in zip(folders, texts, sides, strict=True):
                folder.mkdir(exist_ok=True)
                lines = [" ".join(text[line] for line in group) for group in groups]
                write_lines(folder / f"{start:09}.txt", lines)
            written += len(sides[0])
            for pair in true_pairs(sides):
                both = zip(texts, pair, strict=True)
                truth[tuple(" ".join(text[line] for line in own) for text, own in both)] += 1
        first = [[str(min(folder.iterdir()))] for folder in folders]
        if asked.document < asked.lines:
            read_file_pairs(*first, (None, None), "utf-8")  # loads the kernels
        gc.freeze()  # the corpus and the true pairs are not the aligner's to trace
        gc.set_threshold(200_000, 20, 20)  # as the command line does
        started = time.process_time()
        found = read_file_pairs(*([str(folder)] for folder in folders), (None, None), "utf-8")
        seconds = time.process_time() - started
    right = (Counter(found.pairs) & truth).total()
    precision, recall = right / len(found.messages), right / truth.total()
    scores = precision, recall, 2 * precision * recall / (precision + recall)
    print_table(
        ["Source sentences", "Precision", "Recall", "F1", "Source sentences a CPU second"],
        [[f"{written:,}", *(f"{score:.4f}" for score in scores), f"{written / seconds:,.0f}"]],
    )


if __name__ == "__main__":
    main()
