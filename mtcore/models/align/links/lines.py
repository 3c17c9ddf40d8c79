"""The pairs on a filter's input: `source ||| target` lines, or TSV as `align` reads it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from mtcore.formats.tables.pairs import pairs_in_turn
from storage.columns import Ragged
from storage.errors import InputError


def pair_batches(
    batches: Iterable[Ragged], columns: Sequence[int]
) -> Iterator[tuple[int, list[list[str]]]]:
    """Each batch's sources and targets, after the number of lines before it.

    The lines before one that is no pair are still given.
    """
    waiting: deque[str] = deque()
    rows, answered = pairs_in_turn(iter(waiting.popleft, None), columns), 0
    for batch in batches:
        waiting.extend(batch.to_strings())
        pairs = list(takewhile(lambda row: not row.fault, islice(rows, batch.rows)))
        if pairs:
            yield answered, [[row.source for row in pairs], [row.target for row in pairs]]
        answered += len(pairs)
        if len(pairs) < batch.rows:
            raise InputError(
                f"Standard input, line {answered + 1:,} is no pair. {_remedy(columns)}"
            )


def _remedy(columns: Sequence[int]) -> str:
    if columns:
        return f"Give it {max(columns)} tab-separated fields, or choose other --columns."
    return "Put one ' ||| ' or one tab between source and target, or choose fields with --columns."
