"""What each pair of a corpus was approved for: its context, its key and its plural category.

These stand in a third text beside the two sides, in the lines of `mtcore.text.use`.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.text import Text
from mtcore.inputs.splits import Split, write_split
from mtcore.text.counts import marked_categories, with_counts
from mtcore.text.use import read_use
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

_BLOCK_TOKENS = 200_000
_BLOCK_BYTES = 1 << 20


def written(lines: Iterable[str], scratch: str) -> Split:
    data = "".join(f"{line}\n" for line in lines).encode()
    return write_split(files.join(scratch, uuid.uuid4().hex), data, "The corpus")


def no_uses(lines: int, scratch: str) -> list[Split]:
    blank = written([""] * min(lines, _BLOCK_BYTES), scratch)
    starts = range(0, lines, _BLOCK_BYTES)
    return [blank._replace(lines=min(lines - start, _BLOCK_BYTES)) for start in starts]


def uses_of_kept(engine: "Engine", given: Sequence[Text], kept: Sequence[Text]) -> list[Text]:
    """The `kept` sides, with each pair once for every use that it has in the `given` texts."""
    uses: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for block in given[0].blocks(_BLOCK_BYTES):
        start, stop = block.first_line, block.first_line + block.lines
        for *pair, use in zip(*(t.read(start, stop).to_strings() for t in given), strict=True):
            if use:
                uses[tuple(pair)].append(use)
    parts = blocks(engine, kept, _BLOCK_TOKENS).map(_joined, engine.share(uses), engine.scratch())
    return list(map(Text, zip(*engine.gather(parts, "Keeping contexts"), strict=True)))


def _joined(block: Block, uses: Mapping[tuple[str, ...], list[str]], scratch: str) -> list[Split]:
    pairs = zip(*(side.to_strings() for side in block.sides), strict=True)
    rows = [(*pair, use) for pair in pairs for use in dict.fromkeys(uses.get(pair, [""]))]
    return [written(column, scratch) for column in zip(*rows, strict=True)]


def with_plural_counts(
    engine: "Engine", tokens: Sequence[Text], uses: Text, language: str | None
) -> list[Text]:
    """Both sides' tokens, where the count of a plural form shows its category in `language`."""
    if not (categories := marked_categories(language)):
        return list(tokens)
    uses += Text(no_uses(tokens[0].lines - uses.lines, engine.scratch()))
    marked = blocks(engine, [*tokens, uses], _BLOCK_TOKENS).map(
        _counted, categories, engine.scratch()
    )
    return list(map(Text, zip(*engine.gather(marked, "Marking plural forms"), strict=True)))


def _counted(block: Block, categories: frozenset[str], scratch: str) -> list[Split]:
    *sides, uses = (side.to_strings() for side in block.sides)
    for row, use in enumerate(uses):
        if (category := read_use(use).plural) in categories:
            for lines in sides:
                lines[row] = " ".join(with_counts(lines[row].split(" "), category))
    return [written(lines, scratch) for lines in sides]
