"""Sentences that a Python caller gives: any iterable of them, or a column of pandas or Arrow."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_ROWS_AT_ONCE = 10_000


def each_sentence(sentences: Iterable[Any]) -> Iterator[Any]:
    """A table is refused, since iterating over one gives its column names or its columns."""
    given: Any = sentences
    if isinstance(given, str | bytes):
        raise TypeError("Give an iterable of sentences, not one string.")
    has_columns = isinstance(given, Mapping) and not isinstance(next(iter(given.values()), ""), str)
    if has_columns or hasattr(given, "columns") or hasattr(given, "column_names"):
        raise TypeError(
            f"Give the column that holds the sentences, as in table['text'], and not the whole "
            f"{type(given).__name__}."
        )
    if hasattr(given, "to_pylist"):
        starts = range(0, len(given), _ROWS_AT_ONCE)
        return (each for at in starts for each in given.slice(at, _ROWS_AT_ONCE).to_pylist())
    return iter(given)
