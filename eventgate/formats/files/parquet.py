"""Parquet files. A row group can be of any size, so rows are staged in parts of a size that a worker can hold."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from eventgate.contract.sizes import Capacity
from eventgate.fields import Field
from eventgate.formats.files.content import Content
from eventgate.formats.files.csv_header import column_problem
from eventgate.formats.files.splits import Part
from eventgate.formats.files.staged_rows import stage_rows
from eventgate.formats.payloads.typed_columns import plain_rows, to_json
from eventgate.support import locations
from eventgate.support.arrays import flat
from eventgate.support.errors import InvalidInput

_BATCH_ROWS = 4096


def plan_parquet(content: Content, fields: Sequence[Field], scratch: str, limit: Capacity) -> list[Part]:
    def tables() -> Iterator[pa.Table]:
        with locations.open_read(content.location) as file:
            yield from _tables(file, content.source, fields, limit)

    return stage_rows(tables(), content.source, scratch)


def read_parquet(block: bytes) -> tuple[pa.Array, dict[str, object]]:
    """The JSON form of the staged rows, and the settings that read it again."""
    table = pa.ipc.open_stream(block).read_all()
    shape = json.loads(table.schema.metadata[b"shape"])
    return to_json(flat(table["row"]), shape).view(pa.binary()), {"kind": "parquet", "columns": shape}


def shape_for(schema: pa.Schema, fields: Sequence[Field]) -> dict[str, Any]:
    """The shape of rows with these columns. Raises InvalidInput if they cannot be those of the fields."""
    _, shape = plain_rows(schema.empty_table())
    nested = [field for field in fields if any(one.path[1:] and one.path[0] in shape for one in field.places)]
    if problem := column_problem(list(shape), [field for field in fields if field not in nested]):
        raise InvalidInput(problem)
    return shape


def _tables(file: BinaryIO, source: str, fields: Sequence[Field], limit: Capacity) -> Iterator[pa.Table]:
    held: list[pa.Array] = []
    shape: dict[str, Any] = {}
    size, step = 0, min(_BATCH_ROWS, limit.records)
    for rows, shape in _batches(file, source, fields, step):
        held.append(rows)
        size += rows.nbytes + len(rows) * len(str(shape))  # as JSON, every row spells out the names
        if size >= limit.bytes or sum(map(len, held)) + step > limit.records:
            yield pa.table({"row": pa.concat_arrays(held)}, metadata={"shape": json.dumps(shape)})
            held, size = [], 0
    if held:
        yield pa.table({"row": pa.concat_arrays(held)}, metadata={"shape": json.dumps(shape)})


def _batches(
    file: BinaryIO, source: str, fields: Sequence[Field], rows: int
) -> Iterator[tuple[pa.Array, dict[str, Any]]]:
    try:
        # In nanoseconds, the old 96-bit timestamps would wrap around after the year 2262.
        parquet = pyarrow.parquet.ParquetFile(
            file,
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )
        shape_for(parquet.schema_arrow, fields)
        for batch in parquet.iter_batches(rows, use_threads=False):
            batch.validate(full=True)
            yield plain_rows(batch)
    except InvalidInput as error:
        raise InvalidInput(f"{source}: {error}") from error
    except pa.ArrowNotImplementedError as error:
        raise InvalidInput(f"{source}: a column cannot be read ({error}); export it as text") from error
    except (pa.ArrowInvalid, UnicodeError, OSError) as error:
        if getattr(error, "errno", None):  # Arrow reports damaged pages as an OSError without a number
            raise
        raise InvalidInput(f"{source}: not Parquet, or cut off or damaged; export the file again") from error
