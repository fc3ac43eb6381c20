"""Messages on their way to a shard. They stay raw bytes until their window closes, since small Arrow batches cost."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import pyarrow as pa
import xxhash

from eventgate.formats.records import make_records
from eventgate.support.secret import NO_SECRET, NoSecret

Message = tuple[str, bytes, str | None, int]
"""Record id (empty if the source gave none), payload, attributes as JSON, and microseconds since 1970."""

Columns = Sequence[Sequence[Any]]
"""Messages, as one list for each of their four parts."""

# A piece is this header and then its Columns as MessagePack. Running jobs hold pieces, so the layout is fixed.
_HEADER = struct.Struct("<qqi")
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def time_of(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def micros_of(time: datetime | timedelta) -> int:
    return (time - _EPOCH if isinstance(time, datetime) else time) // timedelta(microseconds=1)


def pack(window_start: int, window_end: int, messages: Sequence[Message]) -> bytes:
    """The count is taken here, at the read, and travels beside the messages to be checked against their verdicts."""
    return _HEADER.pack(window_start, window_end, len(messages)) + _encode(list(zip(*messages, strict=True)))


def header(piece: bytes) -> tuple[int, int, int]:
    """The window's start and end, and the number received."""
    return _HEADER.unpack_from(piece)


def unpack(pieces: Iterable[bytes]) -> Columns:
    # One piece at a time: thousands of small lists, all alive at once, would set the garbage collector to work.
    columns: tuple[list[Any], ...] = ([], [], [], [])
    for piece in pieces:
        for column, part in zip(columns, _decode(memoryview(piece)[_HEADER.size :]), strict=True):
            column += part
    return columns


def records_of(messages: Sequence[Message], *, source: str | None = None, salt: str = "") -> pa.Table:
    return records_from([[message[part] for message in messages] for part in range(4)], source=source, salt=salt)


def records_from(columns: Columns, *, source: str | None, salt: str, secret: NoSecret = NO_SECRET) -> pa.Table:
    """RECORDS. A message without an id gets one from its content, its place among equal ones, and `salt`."""
    ids, payloads, attributes, times = columns
    if not all(ids):
        ids = list(ids)
        seen: Counter[bytes] = Counter()
        for index, message in enumerate(zip(*columns, strict=True)):
            if not message[0]:
                content = _encode([salt, *message])
                seen[content] += 1
                ids[index] = f"{secret.keyed(xxhash.xxh3_128_hexdigest(content))}-{seen[content]}"
    return make_records(ids, payloads, attributes=attributes, source=source, received_at=times)
