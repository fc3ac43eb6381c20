"""Records as they are read, before any check."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import pyarrow as pa

TIME = pa.timestamp("us", "UTC")

FILE_ID_LENGTH = 20
"""The digits of a file's hash that its records' ids begin with."""
FILE_RECORD_ID = f"^[0-9a-f]{{{FILE_ID_LENGTH}}}-[0-9]{{11}}(@|$)"
"""A pattern that no message's id matches."""

RECORDS = pa.schema(
    [
        ("record_id", pa.string()),
        ("payload", pa.binary()),
        ("attributes", pa.string()),  # a JSON object; null when there are none
        ("source", pa.string()),  # a subscription, or the name of a file
        ("line", pa.int64()),  # the position in that file; joined to `source` for rejections only
        ("read_as", pa.string()),  # how to read the payload again: see payloads/read_as.py
        ("received_at", TIME),
    ]
)


def make_records(
    record_ids: Sequence[str] | pa.Array, payloads: Sequence[bytes] | pa.Array, **others: object
) -> pa.Table:
    """A table of RECORDS. Each other column is a list, an array, or one value for all rows."""
    given = {"record_id": record_ids, "payload": payloads, "received_at": datetime.now(UTC)} | others
    return pa.table([_column(given.get(field.name), field.type, len(record_ids)) for field in RECORDS], RECORDS)


def attributes_json(attributes: Mapping[str, str] | None) -> str | None:
    return json.dumps(dict(attributes), sort_keys=True, separators=(",", ":")) if attributes else None


def _column(value: object, type_: pa.DataType, length: int) -> pa.Array:
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value.cast(type_)
    if isinstance(value, list | tuple):
        return pa.array(value, type_)
    return pa.nulls(length, type_) if value is None else pa.repeat(pa.scalar(value, type_), length)
