"""What decoding costs in one worker's memory, for systems of different sizes: CPU time and bytes.

Bytes are those of packed pages, so the systems must be large enough to have packed models.
"""

import argparse
import time
from collections.abc import Iterator
from unittest import mock

from benchmarks.measure import lines_of, print_table
from mtcore.mapreduce.engine import Engine
from mtcore.search.features import stored_ngrams
from mtcore.translator.decoding import room_for
from mtcore.translator.system import System
from storage.columns import Ragged
from storage.tables import tablet

WAYS = {
    "chosen": stored_ngrams.part_is_cheaper,
    "prefetched": lambda *_: True,
    "stepwise": lambda *_: False,
}


def measured(url: str, lines: list[str], memory: str, way: str) -> list[str]:
    read, real = {"phrases": 0, "n-grams": 0}, tablet.read_pages

    def counting(tablet_url: str, *places):
        pages = real(tablet_url, *places)
        read["phrases" if "/table/" in tablet_url else "n-grams"] += len(pages.data)
        return pages

    with Engine(workers=1, memory=memory) as engine:
        decoder = System.open(url).decoder(room_for(engine, in_parts=False))
    with mock.patch.object(stored_ngrams, "part_is_cheaper", WAYS[way]):
        decoder.candidates(decoder.fetch(Ragged.of_strings(lines[:5]), str), 1)
        with mock.patch.object(tablet, "read_pages", counting):
            started = time.process_time()
            batch = decoder.fetch(Ragged.of_strings(lines), str)
            decoder.candidates(batch, 1)
            seconds = time.process_time() - started
    sizes = [f"{size / len(lines) / 1000:.1f}" for size in read.values()]
    return [
        "step by step" if batch.is_stepwise else "prefetched",
        f"{len(lines) / seconds:.0f}",
        *sizes,
    ]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("text", help="Tokenized source text.")
    flags.add_argument("systems", nargs="+", metavar="SYSTEM")
    flags.add_argument("--batches", nargs="+", type=int, default=[10, 1000], help="In lines.")
    flags.add_argument("--ways", nargs="+", default=["chosen"], choices=WAYS)
    flags.add_argument("--memory", default="1GB")
    given = flags.parse_args()
    lines = lines_of(given.text)

    def rows() -> Iterator[list[str]]:
        for url in given.systems:
            for size in given.batches:
                for way in given.ways:
                    yield [url, str(size), *measured(url, lines[-size:], given.memory, way)]

    rates = ["Sentences a CPU second", "KB of phrases a sentence", "KB of n-grams a sentence"]
    print_table(["System", "Lines", "N-grams", *rates], rows())


if __name__ == "__main__":
    main()
