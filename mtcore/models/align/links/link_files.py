"""Scores a file of links against a file of gold links."""

from collections import deque
from collections.abc import Iterator

from mtcore.corpus.text import text_of_stream
from mtcore.inputs.filters import filter_batches
from mtcore.inputs.inputs import expand_inputs, is_output
from mtcore.inputs.lines import read_lines
from mtcore.models.align.links.gold import AlignmentScore, read_gold, read_proposed, score_links
from storage.artifacts.artifact import Artifact
from storage.errors import InputError

_BLOCK_BYTES = 8 << 20


def score_files(
    links: str | None, gold: str, last: bool, from_one: bool, encoding: str
) -> AlignmentScore:
    """`links` may be an artifact, or None for standard input.

    Blank lines at the end of either file are pairs with no links if the other file needs them.
    With `last`, all lines of `links` count.
    """
    truths = [read_gold(line, place, from_one) for line, place in _lines(gold, encoding)]
    if not any(truth.possible for truth in truths):
        raise InputError(f"{gold} holds no links. Check the path.")
    filled = max(at for at, (line, _) in enumerate(_lines(gold, encoding), 1) if line.strip())
    truths = truths[:filled] if last else truths
    kept: deque[tuple[str, str]] = deque(maxlen=len(truths))
    count = linked = 0
    for count, entry in enumerate(_lines(links, encoding), 1):
        linked = count if entry[0].strip() else linked
        if last or count <= len(truths):
            kept.append(entry)
    if count < filled or (linked > len(truths) and not last):
        remedy = "If the gold pairs are the last, give --last." if count > filled else ""
        raise InputError(
            f"{links or 'Standard input'} has {count:,} lines but {gold} has {filled:,}. "
            f"They must match line for line. {remedy}".strip()
        )
    return score_links([read_proposed(*entry) for entry in kept], truths[: len(kept)])


def _lines(url: str | None, encoding: str) -> Iterator[tuple[str, str]]:
    """Each line, and its place for a message."""
    if url is None:
        inputs = {"Standard input": filter_batches(encoding)}
    elif is_output(url):
        text = text_of_stream(Artifact.open(url, version=None).text)
        inputs = {url: (block.read() for block in text.blocks(_BLOCK_BYTES))}
    else:
        inputs = {name: read_lines(name, encoding) for name in expand_inputs([url])}
    for name, batches in inputs.items():
        lines = (line for batch in batches for line in batch.to_strings())
        yield from ((line, f"{name}, line {at:,}") for at, line in enumerate(lines, 1))
