"""From what a program hands over to batches of RECORDS, of a size that can be checked at once."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract import Contract
from eventgate.contract.sizes import Capacity, capacity
from eventgate.formats.files.parquet import shape_for
from eventgate.formats.files.planning import SPLIT_BYTES
from eventgate.formats.payloads.read_as import DECODED
from eventgate.formats.payloads.typed_columns import plain_rows, to_json
from eventgate.formats.python_records import RECORD_TYPES, Bytes, case_keys, payload_of
from eventgate.formats.records import make_records
from eventgate.in_memory.frames import table_of
from eventgate.support.errors import InvalidInput

_ID_DIGITS = 11
_Batch = tuple[pa.Array, list[str | None] | None, str | None]
"""Payloads, and the `read_as` of each or of all."""


def record_batches(contract: Contract, given: Any, received_at: datetime) -> Iterator[tuple[pa.Table, str | None]]:
    """Each with the `read_as` that its records share, if they do. `line` is a record's position."""
    limit, table, start = capacity(contract, SPLIT_BYTES), table_of(given), 0
    if table is None and (isinstance(given, Bytes | str | Mapping) or not isinstance(given, Iterable)):
        raise TypeError(f"gate takes a data frame or a list of records, not {type(given).__name__}")
    for payloads, own, shared in (
        _of_records(contract, given, limit) if table is None else _of_table(contract, table, limit)
    ):
        positions = pa.array(np.arange(start, start := start + len(payloads)))
        ids = pc.ascii_lpad(positions.cast(pa.string()), _ID_DIGITS, "0")
        yield make_records(ids, payloads, line=positions, read_as=own, received_at=received_at), shared


def _of_records(contract: Contract, records: Iterable[Any], limit: Capacity) -> Iterator[_Batch]:
    binary, keys, size = bool(contract.spec.payload), case_keys(contract), 0
    payloads: list[bytes] = []
    read_as: list[str | None] = []
    for position, record in enumerate(records):
        if (payload := payload_of(record, keys)) is None:
            raise TypeError(f"record {position} is of type {type(record).__name__}; give {RECORD_TYPES}")
        payloads.append(payload)
        if binary:
            read_as.append(None if isinstance(record, Bytes) else DECODED)
        if (size := size + len(payload)) >= limit.bytes or len(payloads) >= limit.records:
            yield pa.array(payloads, pa.binary()), read_as or None, None
            payloads, read_as, size = [], [], 0
    if payloads:
        yield pa.array(payloads, pa.binary()), read_as or None, None


def _of_table(contract: Contract, table: pa.Table, limit: Capacity) -> Iterator[_Batch]:
    """Rows take the way of a Parquet file's, through their JSON form, and so get the same verdicts and evidence."""
    if not table.num_columns:
        return
    try:
        shape = shape_for(table.schema, [field for field in contract.common if field.path])
        read_as = json.dumps({"kind": "parquet", "columns": shape}, ensure_ascii=False, separators=(",", ":"))
        row_bytes = table.nbytes // max(len(table), 1) + len(str(shape))
        step = max(1, min(limit.records, limit.bytes // row_bytes))
        for start in range(0, len(table), step):
            yield to_json(*plain_rows(table.slice(start, step))).view(pa.binary()), None, read_as
    except InvalidInput as error:
        raise InvalidInput(f"the data frame: {error}") from error
    except pa.ArrowNotImplementedError as error:
        raise InvalidInput(f"the data frame: a column cannot be read ({error}); convert it to text") from error
