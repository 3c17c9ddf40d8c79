"""Word count as a Python job beside mrjob, and as streaming scripts beside a shell pipeline."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import COMPARISON, beside, flow, lines_of, measure, print_table, quickest

EXAMPLES = Path(__file__).parent.parent / "examples"
MRJOB = """
from mrjob.job import MRJob
from mrjob.protocol import RawProtocol

class WordCount(MRJob):
    OUTPUT_PROTOCOL = RawProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, str(sum(counts))

WordCount.run()
"""


def comparisons(text: str, python: str | None, work: Path) -> Iterator[list[str]]:
    out, peer = work / "out", work / "peer"

    def check() -> None:
        if sorted(lines_of(out / "part-00000")) != sorted(lines_of(peer)):
            raise RuntimeError("The peer gave other counts.")

    mapper, reducer = (
        shlex.join([sys.executable, str(EXAMPLES / "streaming" / name)])
        for name in ("mapper.py", "reducer.py")
    )
    scripts = "--mapper", mapper, "--reducer", reducer
    ours = quickest(lambda: flow("mapreduce", "--input", text, *scripts, out=out))
    theirs = measure(f"{mapper} | LC_ALL=C sort | {reducer}", text, peer)
    check()
    yield beside("Streaming scripts", ours, "mapper, sort, reducer", theirs)
    if python:
        job = f"{EXAMPLES}/word_count.py:job"
        ours = quickest(lambda: flow("mapreduce", "--input", text, "--job", job, out=out))
        (work / "job.py").write_text(MRJOB)
        theirs = measure(
            [python, work / "job.py", "-r", "local", "--num-cores", 2, text], None, peer
        )
        check()
        yield beside("Python job", ours, "mrjob -r local", theirs)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--text", required=True, help="Plain text.")
    flags.add_argument("--peer-python", help="A Python that has mrjob.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(COMPARISON, comparisons(given.text, given.peer_python, Path(folder)))


if __name__ == "__main__":
    main()
