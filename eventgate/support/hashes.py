"""A hash of each text or binary value of a column, the same in every process. No value may be null."""

import hashlib
import hmac
import zlib

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from eventgate.support import native


def crc32_of_each(values: pa.Array) -> NDArray[np.uint32]:
    values = values.view(pa.binary())
    if native.reader:
        return native.reader.crc32(values).to_numpy()
    return np.fromiter(map(zlib.crc32, values.to_pylist()), np.uint32, len(values))


def xxh3_of_each(values: pa.Array) -> bytes:
    """XXH3-128, big-endian, end to end."""
    values = values.view(pa.binary())
    if native.reader:
        return native.reader.xxh3(values)
    return b"".join(map(xxhash.xxh3_128_digest, values.to_pylist()))


def sha256_of_each(values: pa.Array) -> bytes:
    """End to end."""
    values = values.view(pa.binary())
    if native.reader:
        return native.reader.sha256(values)
    return b"".join([hashlib.sha256(value).digest() for value in values.to_pylist()])


def hmac_of_each(key: bytes, values: pa.Array) -> bytes:
    """HMAC-SHA-256, end to end."""
    values = values.view(pa.binary())
    if native.reader:
        return native.reader.hmac(key, values)
    return b"".join([hmac.digest(key, value, "sha256") for value in values.to_pylist()])
