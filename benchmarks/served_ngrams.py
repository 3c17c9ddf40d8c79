"""The two ways to a served language model: by a batch's target words, or at each search step."""

import argparse
import itertools
import time
from collections.abc import Iterator
from unittest import mock

from benchmarks.measure import lines_of, print_table
from mtcore.mapreduce.cluster import local_client
from mtcore.search.features import stored_ngrams
from mtcore.search.settings import Room
from mtflows import Translator, tablet_servers
from storage.tablet_servers.session import Session

MEMORY = 1 << 30


def rows(system: str, lines: list[str], session: Session) -> Iterator[list[object]]:
    answers = []
    ways = {"Prefetched": lambda *_: True, "Step by step": lambda *_: False}
    ways["Chosen by cost"] = stored_ngrams.part_is_cheaper
    for (name, way), (size, count) in itertools.product(ways.items(), [(10, 50), (1000, 1000)]):
        with mock.patch.object(stored_ngrams, "part_is_cheaper", way):
            translator = Translator(system, Room(MEMORY, whole=False))
            translator.best(lines[:size])
            before, started = session.counts(), time.perf_counter()
            batches = (lines[start : start + size] for start in range(0, count, size))
            answers.append([each for batch in batches for each in translator.best(batch)])
        seconds, after = time.perf_counter() - started, session.counts()
        received = (after["remote_bytes"] - before["remote_bytes"]) / count
        yield [name, size, f"{1000 * seconds / count:.1f}", f"{received / 1000:,.0f}"]
    if answers != answers[:2] * len(ways):
        raise RuntimeError("The ways gave other translations or scores.")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("system")
    flags.add_argument("text", help="1,000 lines or more.")
    given = flags.parse_args()
    with local_client(2, processes=True, memory=None) as client, tablet_servers(client) as session:
        header = ["N-grams", "Sentences in a batch", "ms a sentence", "KB received a sentence"]
        print_table(header, rows(given.system, lines_of(given.text), session))


if __name__ == "__main__":
    main()
