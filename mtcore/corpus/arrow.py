"""Rows of text as pyarrow sees them."""

import pyarrow as pa

from storage.columns import Ragged


def to_arrow(rows: Ragged) -> pa.Array:
    """UTF-8 rows as an array of strings that shares their memory."""
    buffers = [None, pa.py_buffer(rows.offsets), pa.py_buffer(rows.data)]
    return pa.Array.from_buffers(pa.large_string(), rows.rows, buffers)
