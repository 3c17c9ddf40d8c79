"""Gettext's compiled catalogues, by translate-toolkit."""

import struct
from collections.abc import Iterable, Iterator

from translate.storage import mo
from translate.storage.poheader import parseheaderstring

from mtcore.formats.catalogues.gettext import entries_of
from mtcore.formats.entries import Broken, Entry


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    data = b"".join(pieces)
    try:
        units = mo.mofile.parsestring(data).units
        order, _, _, size, _, targets, _, _ = mo.mofile.parse_header(data)
        spans = struct.iter_unpack(f"{order}II", data[targets : targets + 8 * size])
        if any(start + length >= len(data) for length, start in spans):
            raise ValueError("it is cut short")
    except (ValueError, LookupError, struct.error, mo.base.ParseError) as error:
        raise Broken(f"{name} is not a whole MO file ({error}).") from None
    header = parseheaderstring(next((unit.target for unit in units if not unit.source), ""))
    for unit in units:
        if unit.source:
            sides = ([*map(str, side.strings)] for side in (unit.source, unit.target))
            yield from entries_of(next(sides), next(sides), unit.getcontext() or "", (), header)
