"""`train`, `align`, `lm` and `decode` beside another release: times, and whether they agree."""

import argparse
import shlex
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import MTFLOWS, digest_of, measure, print_table
from benchmarks.training import corpus_flags

PARTS = ["alignment", "phrases", "lm0", "lm1-classes", "lm1", "test"]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", type=Path, help="Has {train,dev,test}.LANGUAGE.gz, tokenized.")
    flags.add_argument("languages", nargs=2)
    flags.add_argument("--peer", required=True, help="The command of the other release.")
    flags.add_argument("--flows", nargs="+", default=["train", "align", "lm", "decode"])
    flags.add_argument("--repeats", type=int, default=2, help="The quickest run counts.")
    given = flags.parse_args()
    source, target = (given.corpus / f"train.{language}.gz" for language in given.languages)
    programs = {"ours": MTFLOWS, "theirs": shlex.split(given.peer)}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)

        def seconds(who: str, flow: str) -> float:
            inputs = {
                "train": corpus_flags(given.corpus, *given.languages),
                "align": ["--source", source, "--target", target],
                "lm": ["--input", target],
                "decode": ["--model", work / who / "train", "--input", source],
            }[flow]
            shutil.rmtree(out := work / who / flow, ignore_errors=True)
            return measure([*programs[who], flow, "--direct", *inputs, "--out", out]).seconds

        def row(flow: str) -> list[str]:
            runs = [[seconds(who, flow) for who in programs] for _ in range(given.repeats)]
            ours, theirs = map(min, zip(*runs, strict=True))
            views = [["--part", part] for part in PARTS] if flow == "train" else [[]]
            differing = [
                view[-1] if view else flow
                for view in views
                if len(
                    {digest_of(work / who / flow, *view, program=programs[who]) for who in programs}
                )
                > 1
            ]
            times = f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}"
            return [f"`{flow}`", *times, ", ".join(differing) or "None"]

        header = ["Flow", "Seconds", "The other's", "Speed ratio", "Exports that differ"]
        print_table(header, map(row, given.flows))


if __name__ == "__main__":
    main()
