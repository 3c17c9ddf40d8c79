"""A Prefect flow of your own, from a crawl to a system and a Parquet file of its training data.

    python crawl_flow.py chunkfs://mt tcp://127.0.0.1:8786

That folder has crawl.jsonl, whose records have the fields de, en and url. It also has two bitexts:
test.tsv to keep out of the training data, and domain.tsv with text like yours.
"""

import sys

import fsspec
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import Client
from prefect import flow, task

from mtflows import stages

LANGUAGES = {"source_lang": "de", "target_lang": "en"}
BLOCKED_SITE = "://spam.example/"


@task
def drop_blocked_sites(selected: stages.Result, url: str) -> str:
    """A step of your own. It holds one batch of records at a time."""
    with fsspec.open(url, "wb") as file:
        writer = None
        for batch in selected.batches():
            writer = writer or pq.ParquetWriter(file, batch.schema)
            writer.write_batch(batch.filter(~pc.match_substring(pc.field("url"), BLOCKED_SITE)))
        if writer:
            writer.close()
    return url


@flow(log_prints=True)
def crawl_to_system(folder: str) -> stages.Result:
    selected = stages.clean(
        bitext=f"{folder}/crawl.jsonl",
        exclude=f"{folder}/test.tsv",
        like=f"{folder}/domain.tsv",
        keep="50%",
        out=f"{folder}/selected",
        **LANGUAGES,
    )
    print("Dropped:", selected.statistics["dropped"])
    pairs = drop_blocked_sites(selected, f"{folder}/training.parquet")
    return stages.train(bitext=pairs, out=f"{folder}/system", **LANGUAGES)


if __name__ == "__main__":
    folder, scheduler = sys.argv[1:]
    # The stages run on the cluster of the current Dask client.
    with Client(scheduler):
        print(crawl_to_system(folder).url)
