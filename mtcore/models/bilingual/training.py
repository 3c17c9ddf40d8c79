"""The stages that train an operation sequence model and the networks from a linked corpus."""

import dataclasses
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.text import Text
from mtcore.corpus.vocabulary import Tokens, Vocabulary, split_tokens
from mtcore.inputs.lines import join_lines
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.spill import Spill, spill
from mtcore.mapreduce.waiting import check_wanted
from mtcore.models.align.links.pharaoh import read_links
from mtcore.models.bilingual import network
from mtcore.models.bilingual.descent import NetworkSettings, fit
from mtcore.models.bilingual.examples import (
    Examples,
    SampleSide,
    backward_examples,
    joint_examples,
    source_examples,
)
from mtcore.models.bilingual.linked import WHOLE, LinkedCorpus, Links, spelling_hashes
from mtcore.models.bilingual.operations import operations_of, spelled
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Ragged, Rows, concatenate, offsets_of, take
from storage.fs import files
from storage.tables.arrays import write_arrays

OPERATIONS_KIND = "operations"
# One task fits a network, so it sees evenly spaced pairs with about so many bytes of text a side.
SAMPLE_BYTES = 20_000_000
_BYTES_PER_TOKEN = 400
_MOST_BLOCK_TOKENS = 500_000

Task = Callable[[SampleSide, SampleSide, Links], Examples]
TASKS: dict[str, Task] = {
    "joint": joint_examples,
    "lexical": source_examples,
    "backward": backward_examples,
}


def write_operations(engine: Engine, corpus: LinkedCorpus, out: str) -> Artifact:
    """A stream with each pair's operations as a line of words, to estimate an n-gram model from."""

    def build(draft: Draft) -> None:
        written = _blocks(engine, corpus).map(_write_operations, corpus.links, draft.data())
        draft.text = engine.gather(written, "Listing operations")

    inputs = [text.fingerprint for text in corpus]
    return engine.stage(
        "operations",
        out,
        kind=OPERATIONS_KIND,
        version=1,
        parameters={},
        inputs=inputs,
        build=build,
    )


def train_network(
    engine: Engine, corpus: LinkedCorpus, task: str, out: str, settings: NetworkSettings
) -> Artifact:
    """`task` is one of TASKS. A single task fits it, so no count of workers changes the result."""

    def build(draft: Draft) -> None:
        step = max(corpus.source.size, corpus.target.size) // SAMPLE_BYTES + 1
        sampled = _blocks(engine, corpus).map(_sample, corpus.links, step, engine.scratch())
        sample = engine.gather(sampled, "Sampling pairs")
        fitting = engine.bag([sample]).map(_fit, task, settings, draft.data(network.ARRAYS))
        [draft.statistics["examples"]] = engine.gather(fitting, f"Fitting the {task} network")

    return engine.stage(
        f"{task} network",
        out,
        kind=network.KIND,
        version=network.VERSION,
        parameters={"task": task, **dataclasses.asdict(settings)},
        inputs=[text.fingerprint for text in corpus],
        build=build,
    )


def _blocks(engine: Engine, corpus: LinkedCorpus) -> Bag:
    return blocks(engine, corpus, min(engine.task_bytes // _BYTES_PER_TOKEN, _MOST_BLOCK_TOKENS))


def _read(block: Block, text: Text, step: int) -> tuple[Tokens, Tokens, Ragged]:
    """Every `step`th pair. One that was left out of training has no links."""
    rows = np.arange(-block.first_line % step, block.sides[0].rows, step)
    rows = rows[block.sides[2].lengths[rows] > 0]
    source, target = (split_tokens(take(side, rows)) for side in block.sides[:2])
    lengths = np.column_stack([np.diff(source.offsets), np.diff(target.offsets)])
    links = read_links(
        take(block.sides[2], rows), lengths, lambda row: text.locate(block.first_line + rows[row])
    )
    return source, target, links


def _write_operations(block: Block, text: Text, folder: str) -> StreamPart:
    source, target, links = _read(block, text, 1)
    words = [spelling_hashes(side.words)[:, WHOLE].copy() for side in (source, target)]
    linked = Links.of(source.offsets, target.offsets, links)
    operations, offsets = operations_of(words[0], words[1], linked, whole=True).sequences
    lines = Vocabulary(spelled(operations), operations).decode(
        Ragged(np.arange(len(operations)), offsets)
    )
    return write_part(part_url(folder, block.index), join_lines(lines))


def _sample(block: Block, text: Text, step: int, folder: str) -> Spill:
    *sides, links = _read(block, text, step)
    columns: Rows = {"links": links}
    for name, side in zip(("source", "target"), sides, strict=True):
        hashes = spelling_hashes(side.words)
        _, firsts, ids = np.unique(hashes[:, WHOLE], return_index=True, return_inverse=True)
        columns |= {
            name: Ragged(ids.astype(np.int32), side.offsets),
            f"{name}-hashes": hashes[firsts],
        }
    return spill(files.join(folder, str(block.index)), columns)


def _side(sample: list[Spill], name: str) -> SampleSide:
    hashes = [piece.column(f"{name}-hashes") for piece in sample]
    texts = [piece.column(name) for piece in sample]
    for text, base in zip(texts, offsets_of([len(each) for each in hashes]).tolist(), strict=False):
        text.data[:] += base
    return SampleSide.of(np.concatenate(hashes), concatenate(texts))


def _fit(sample: list[Spill], task: str, settings: NetworkSettings, url: str) -> int:
    source, target = _side(sample, "source"), _side(sample, "target")
    links = concatenate([piece.column("links") for piece in sample])
    examples = TASKS[task](
        source, target, Links.of(source.text.offsets, target.text.offsets, links)
    )
    del links
    with one_blas_thread():
        write_arrays(url, fit(source, target, examples, settings, check_wanted)._asdict())
    return len(examples.words)


def one_blas_thread() -> threadpool_limits:
    """More would round differently. The limit is the process's, so hold it around threads too."""
    return threadpool_limits(1, "blas")
