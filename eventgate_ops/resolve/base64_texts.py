"""Bytes are stored as Base64: an Avro or Parquet value, and a Protobuf field that its schema lacks."""

import binascii
import re
from contextlib import suppress

import pyarrow as pa

from eventgate.support.arrays import flat, matches, patch

_BASE64 = r"(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/]{2}|[A-Za-z0-9+/]=|==)"
_HAS_ONE = rf'{_BASE64}|(?s:.*)"{_BASE64}"[^:](?s:.*)'
_VALUES = re.compile(rf'(?:^|"){_BASE64}(?:$|"(?!:))'.encode())
_UNKNOWN_FIELD = re.compile(rb'"#[0-9]+":\[')


def with_base64_decoded(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each value, followed by what it stands for if it is Base64, or by what its JSON strings do."""
    data = flat(column).cast(pa.binary())
    return patch(data, matches(data, _HAS_ONE), data, _with_decoded)


def _with_decoded(data: bytes) -> bytes:
    """Any id of the right length decodes, and a short value would turn up in such noise. So only text counts, except
    beside an unknown Protobuf field, which may be a whole message.
    """
    parts, any_bytes = [data], _UNKNOWN_FIELD.search(data)
    for found in _VALUES.findall(data):
        decoded = binascii.a2b_base64(found)  # it passes over the quotes
        with suppress(UnicodeDecodeError):
            parts.append(decoded if any_bytes else decoded.decode().encode())
    return b"\n".join(parts)
