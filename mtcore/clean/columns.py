"""Records as Arrow's columns. JSON has no schema, so a field of mixed types becomes text."""

import json
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from mtcore.formats.tables import records

Piece: TypeAlias = list[bytes] | pa.Table  # Lines of JSON, or rows of Parquet

_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def table_of(piece: Piece, texts: Sequence[str] = ()) -> pa.Table:
    """The fields `texts` become text, whatever they hold."""
    if not isinstance(piece, list):
        return piece
    objects = list(map(_parsed, piece))
    names = dict.fromkeys(name for each in objects for name in each)
    return pa.table({x: _column([each.get(x) for each in objects], x in texts) for x in names})


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Without their notes, such as that of pandas on its index, which hold no longer."""
    names = dict.fromkeys(name for schema in schemas for name in schema.names)
    return pa.schema(
        [_common([x.field(name) for x in schemas if name in x.names]) for name in names]
    )


def fitted(piece: Piece, schema: pa.Schema) -> pa.Table:
    texts = [field.name for field in schema if field.type == pa.string()]
    table = table_of(piece, texts)
    for name in {*texts}.intersection(table.column_names):
        if table[name].type != pa.string():
            lines = records.json_lines(table.select([name])).splitlines()
            column = table_of(lines, texts)[name]
            table = table.set_column(table.column_names.index(name), name, column)
    return pa.concat_tables([schema.empty_table(), table], promote_options="permissive")


def _parsed(line: bytes) -> dict[str, Any]:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    record = json.loads(line, strict=False)
    if _ESCAPED_SURROGATE.search(line):
        return json.loads(_SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
    return record


def _column(values: list[Any], as_text: bool) -> pa.Array:
    if not as_text:
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array(list(map(_text, values)), pa.string())


def _text(value: Any) -> str | None:
    is_text = value is None or isinstance(value, str)
    return value if is_text else json.dumps(value, ensure_ascii=False)


def _common(fields: list[pa.Field]) -> pa.Field:
    try:
        schemas = [pa.schema([field]) for field in fields]
        field = pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowException:
        return pa.field(fields[0].name, pa.string())
    # Parquet has no type for objects that are all empty.
    return pa.field(field.name, pa.string()) if "struct<>" in str(field.type) else field
