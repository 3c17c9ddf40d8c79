"""`clean --like`: how many of a domain's pairs it finds in a crawl of which they are a tenth."""

import argparse
import random
import tempfile
from pathlib import Path

from benchmarks.cleaning import distinct, write_sides
from benchmarks.measure import flow, lines_of, output_of, write_lines
from mtcore.formats.pairs import read_pairs


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--domain", nargs=2, required=True, metavar=("SOURCE", "TARGET"))
    flags.add_argument("--other", nargs=2, action="append", default=[], help="More sides.")
    flags.add_argument("--other-bitext", nargs="+", help="More, as files of pairs.")
    flags.add_argument("--pairs", type=int, default=20_000, help="Of the crawl, at most.")
    flags.add_argument("--like", type=int, default=1000, help="Further pairs, for --like.")
    given, chance = flags.parse_args(), random.Random(1)
    sides = [zip(*map(lines_of, each), strict=True) for each in (given.domain, *given.other)]
    bitexts = [read_pairs(given.other_bitext).pairs] if given.other_bitext else []
    domain, *others = (
        list(distinct(tuple(" ".join(side.split()) for side in pair) for pair in corpus))
        for corpus in (*sides, *bitexts)
    )
    chance.shuffle(domain)
    like, domain = domain[: given.like], domain[given.like :][: given.pairs // 10]
    each = 9 * len(domain) // len(others)
    crawl = [(pair, True) for pair in domain]
    crawl += [(pair, False) for other in others for pair in chance.sample(other, each)]
    chance.shuffle(crawl)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        source, target = write_sides([pair for pair, _ in crawl], work / "crawl")
        wanted = write_lines(work / "like", map(" ||| ".join, like))
        corpus = "--source", source, "--target", target
        flow("clean", *corpus, "--like", wanted, "--keep", "10%", out=work / "clean")
        verdicts = output_of("export", work / "clean", "--format", "scores").splitlines()
    found = sum(own and line[0] == "k" for (_, own), line in zip(crawl, verdicts, strict=True))
    print(f"Of {len(crawl):,} pairs, {found / len(domain):.1%} of the domain's were kept.")


if __name__ == "__main__":
    main()
