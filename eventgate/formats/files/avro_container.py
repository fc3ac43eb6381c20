"""Avro container files. Only decoding shows where a record ends, so their bytes are staged, a record to a row.

fastavro's own reader of containers unpacks a block of any size, and keeps no record's bytes.
"""

import json
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import fastavro
import pyarrow as pa

from eventgate.contract.reasons import MAX_DEPTH
from eventgate.contract.sizes import Capacity
from eventgate.fields import Field
from eventgate.formats.files.avro_codecs import CODECS, unpack
from eventgate.formats.files.content import AVRO_MAGIC, BLOCK, MAX_RECORD, Content
from eventgate.formats.files.csv_header import column_problem
from eventgate.formats.files.splits import Part
from eventgate.formats.files.staged_rows import stage_rows
from eventgate.formats.payloads.binary.allowance import TooLarge
from eventgate.formats.payloads.binary.avro_binary import AvroBinary
from eventgate.formats.payloads.binary.avro_layout import avro_layout
from eventgate.formats.payloads.binary.avro_schema import AvroSchema, parse_avro
from eventgate.support.errors import InvalidInput

_SYNC = 16
_METADATA = {"type": "map", "values": "bytes"}


def plan_container(content: Content, fields: Sequence[Field], scratch: str, limit: Capacity) -> list[Part]:
    try:
        return stage_rows(_tables(content, fields, limit), content.source, scratch)
    except InvalidInput as error:
        raise InvalidInput(f"{content.source}: {str(error).removeprefix(content.source + ': ')}") from error
    except TooLarge as error:
        cause = f"a record is nested deeper than {MAX_DEPTH}, or has too many empty values"
        raise InvalidInput(f"{content.source}: {cause}; export the file without it") from error
    except (ValueError, EOFError, LookupError, OverflowError) as error:
        raise InvalidInput(f"{content.source}: the Avro file is cut off or damaged; export it again") from error


def read_container(block: bytes) -> tuple[pa.Array, dict[str, Any]]:
    """The staged records' bytes, and the settings that read them."""
    table = pa.ipc.open_stream(block).read_all()
    return table["row"].combine_chunks(), {"kind": "avro", "schema": table.schema.metadata[b"schema"].decode()}


def _tables(content: Content, fields: Sequence[Field], limit: Capacity) -> Iterator[pa.Table]:
    _take(content, len(AVRO_MAGIC))
    metadata, sync = _value(content, _METADATA, 8 * BLOCK), _take(content, _SYNC)
    text, codec = metadata["avro.schema"].decode(), metadata.get("avro.codec", b"null").decode()
    try:
        schema = parse_avro(text)
    except InvalidInput as error:
        cause = str(error).rpartition(";")[0]  # its fix is for a schema that a person can edit
        raise InvalidInput(f"the schema in its header cannot be read ({cause}); export it again") from error
    _refuse_misfit(schema, fields)
    if codec not in CODECS:
        raise InvalidInput(f"the codec {codec[:40]!r} is not known; export it with one of {', '.join(CODECS)}")
    kept = {"schema": json.dumps(json.loads(text), separators=(",", ":"))}
    # A record is read as JSON, where it takes several times its bytes.
    held, size, most = [], 0, limit.bytes // 4
    for record in _records(content, AvroBinary(schema, bounds_only=True), codec, sync):
        held.append(record)
        size += len(record)
        if size >= most or len(held) >= limit.records:
            yield pa.table({"row": pa.array(held, pa.binary())}, metadata=kept)
            held, size = [], 0
    if held:
        yield pa.table({"row": pa.array(held, pa.binary())}, metadata=kept)


def _refuse_misfit(schema: AvroSchema, fields: Sequence[Field]) -> None:
    if not (names := list(avro_layout(schema).members)):
        raise InvalidInput("its values are not records with fields; export it with a schema of type record")
    nested = [field for field in fields if any(one.path[1:] and one.path[0] in names for one in field.places)]
    if problem := column_problem(names, [field for field in fields if field not in nested]):
        raise InvalidInput(problem)


def _records(content: Content, reader: AvroBinary, codec: str, sync: bytes) -> Iterator[bytes]:
    while content.peek(1):
        count, size = _value(content, "long", 10), _value(content, "long", 10)
        if size > MAX_RECORD or len(block := unpack(codec, _take(content, size))) > MAX_RECORD:
            raise InvalidInput("a block is over 256 MiB, or its length is damaged; export it in smaller blocks")
        if _take(content, _SYNC) != sync or not 0 <= count <= len(block):
            raise ValueError("not a block")
        yield from reader.split(block, count)


def _value(content: Content, type_: Any, most_bytes: int) -> Any:
    stream = BytesIO(content.peek(most_bytes))
    value = fastavro.schemaless_reader(stream, type_)
    content.skip(stream.tell())
    return value


def _take(content: Content, size: int) -> bytes:
    if size < 0 or len(data := content.peek(size)) < size:
        raise EOFError
    content.skip(size)
    return data
