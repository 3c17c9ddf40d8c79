"""A phrase table seen as cells: a row for each source phrase, a column for each target phrase."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mtcore.models.phrases.table import KIND, VERSION, PhraseTable
from storage.artifacts.artifact import Artifact
from storage.cells.model import Cells, Family
from storage.cells.reader import CellReader, Selection, in_row_order
from storage.columns import Ragged, Rows, take
from storage.errors import check_version
from storage.fs import files
from storage.tables.keys import keys_from_bytes, keys_to_bytes, search, sort_order


class PhraseCells(CellReader):
    """What `phrases` wrote, or a system's table. A value is numbers, as a text table has them."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.url = files.absolute(url)
        artifact = Artifact.open(self.url, None, None)
        for part in ("current", "phrases"):
            artifact = artifact.part(part, None) if part in artifact.parts else artifact
        if artifact.kind != KIND:
            artifact = Artifact.open(self.url, KIND, VERSION)
        check_version(artifact.url, artifact.version, VERSION)
        self._phrases = PhraseTable(artifact)

    def __reduce__(self) -> tuple[Any, ...]:
        return PhraseCells, (self.url,)

    @property
    def families(self) -> Mapping[str, Family]:
        names = ["counts", *["reordering"] * (self._phrases.reordering != "none"), "scores"]
        return dict.fromkeys(names, Family(max_versions=1))

    def batches(self, selection: Selection) -> Iterator[Cells]:
        table, (low, high) = self._phrases.table, self._bounds(selection)
        like = table.no_rows()["key"]
        for tablet in table.tablets_between(low, high) if selection.families else ():
            first = keys_from_bytes([max(low, tablet.first_key)], like)
            last = keys_from_bytes([min(high, tablet.last_key)], like)
            cells = self._cells(table.between(first, last).in_order().rows, selection)
            if len(cells.timestamps):
                yield cells

    def cuts(self, selection: Selection, size: int) -> list[bytes]:
        table, firsts, held = self._phrases.table, [], 0
        for tablet in table.tablets_between(*self._bounds(selection)):
            if held >= size:
                firsts.append(tablet.first_key)
                held = 0
            held += tablet.memory_bytes
        return self._sources(keys_from_bytes(firsts, table.no_rows()["key"])).to_bytes()

    def _latest(self, rows: list[bytes], family: str, columns: list[bytes]) -> list[bytes | None]:
        phrases = self._phrases
        ids = phrases.source.encode(Ragged.of_bytes(dict.fromkeys(rows)))
        usable = [0 < len(row) <= phrases.max_length and min(row) >= 0 for row in ids.to_lists()]
        found = phrases.table.lookup(phrases.packing.pack_rows(take(ids, np.flatnonzero(usable))))
        selection = self.select(families=family, columns=columns)
        cells = self._cells(found.in_order().rows, selection)
        values = {(cell.row, cell.column): cell.value for cell in cells.each()}
        return [values.get(key) for key in zip(rows, columns, strict=True)]

    def _sources(self, keys: Any) -> Ragged:
        return self._phrases.source.decode(self._phrases.packing.unpack_rows(keys))

    def _bounds(self, selection: Selection) -> tuple[bytes, bytes]:
        """The lowest and highest stored keys that the selected rows can have."""
        low = self._key_near(selection.start)
        if selection.stop is None:
            return low, b"\xff" * len(low)
        one_row = selection.stop == selection.start + b"\0"
        return low, low if one_row else self._key_near(selection.stop)

    def _key_near(self, row: bytes) -> bytes:
        """Word ids follow byte order, so this key has the same phrases before it as `row` has."""
        source, words = self._phrases.source, row.split(b" ")[: self._phrases.max_length]
        tokens = Ragged.of_bytes(words)
        places = source.places(tokens)
        unknown = np.flatnonzero(source.ids(tokens) < 0)
        ids = places[: unknown[0] + 1 if len(unknown) else None].tolist()
        # Nothing follows a word past the last but the last word's own phrases, all of them.
        if ids[-1] == len(source):
            ids[-1:] = [len(source) - 1] * (self._phrases.max_length - len(ids) + 1)
        return keys_to_bytes(self._phrases.packing.pack_rows(Ragged.of_lists([ids])))[0]

    def _cells(self, rows: Rows, selection: Selection) -> Cells:
        sources, targets = self._sources(rows["key"]), self._phrases.target.decode(rows["target"])
        order = sort_order(targets)
        order = order[sort_order(take(sources, order))]
        ends = [selection.start, *([] if selection.stop is None else [selection.stop])]
        order = order[slice(*[*search(take(sources, order), Ragged.of_bytes(ends)), None][:2])]
        families = []
        for name in selection.families:
            numbers = rows[name][order] if name == "counts" else np.exp(rows[name][order])
            values = (" ".join(f"{number:g}" for number in row) for row in numbers.tolist())
            cells = Cells(
                take(sources, order),
                np.full(len(order), name, object),
                take(targets, order),
                np.zeros(len(order), np.int64),
                Ragged.of_strings(values),
            )
            families.append(selection.of_columns(cells))
        return in_row_order(families)
