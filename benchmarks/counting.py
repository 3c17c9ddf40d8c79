"""`count` beside DuckDB, and `sort` beside GNU sort."""

import argparse
import hashlib
import json
import os
import tempfile
from pathlib import Path

from benchmarks.measure import (
    COMPARISON,
    beside,
    digest_of,
    flow,
    measure,
    output_of,
    print_table,
    quickest,
)

DUCKDB = r"""
import sys, duckdb
print(duckdb.execute('''
COPY (
  WITH lines AS (
    SELECT string_split(line, ' ') AS w
    FROM read_csv($1, columns={'line': 'VARCHAR'}, delim=chr(1), quote='', header=false)
  ), ngrams AS (
    SELECT unnest(w) AS ngram FROM lines
    UNION ALL SELECT unnest([w[i] || ' ' || w[i+1] for i in range(1, len(w))]) FROM lines
    UNION ALL SELECT unnest([w[i] || ' ' || w[i+1] || ' ' || w[i+2] for i in range(1, len(w) - 1)])
    FROM lines
  )
  SELECT ngram, count(*) FROM ngrams GROUP BY ngram ORDER BY ngram
) TO 'counts.parquet'
''', [sys.argv[1]]).fetchone()[0])
"""


def counting(text: Path, python: str, work: Path) -> list[str]:
    ours = quickest(lambda: flow("count", "--input", text, "--order", 3, out=work / "counts"))
    theirs = quickest(lambda: measure([python, "-c", DUCKDB, text], None, work / "n", cwd=work))
    found = sum(json.loads(output_of("inspect", work / "counts", "--json"))["statistics"]["ngrams"])
    if found != int((work / "n").read_text().split()[-1]):
        raise RuntimeError("DuckDB found another number of n-grams.")
    return beside(f"Count {found:,} n-grams", ours, "DuckDB", theirs)


def sorting(text: Path, work: Path) -> list[str]:
    command = ["sort", "--parallel=2", "-S", "8G", text]
    ours = quickest(lambda: flow("sort", "--input", text, out=work / "sorted"))
    theirs = quickest(
        lambda: measure(command, None, work / "peer", env=os.environ | {"LC_ALL": "C"})
    )
    with open(work / "peer", "rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != digest_of(work / "sorted"):
            raise RuntimeError("GNU sort wrote other bytes.")
    return beside("Sort lines", ours, "sort --parallel=2 -S 8G", theirs)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--count", type=Path, help="Plain text with single spaces.")
    flags.add_argument("--peer-python", help="A Python that has duckdb.")
    flags.add_argument("--sort", type=Path, help="Plain text.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        rows = [counting(given.count.resolve(), given.peer_python, work)] if given.count else []
        print_table(COMPARISON, rows + ([sorting(given.sort, work)] if given.sort else []))


if __name__ == "__main__":
    main()
