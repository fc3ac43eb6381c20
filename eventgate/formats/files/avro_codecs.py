"""The codecs of an Avro container's blocks. Each stops just past MAX_RECORD bytes, and raises ValueError for damage."""

import lzma
import zlib
from collections.abc import Callable

import pyarrow as pa

from eventgate.formats.files.content import BLOCK, MAX_RECORD


def unpack(codec: str, data: bytes) -> bytes:
    try:
        return CODECS[codec](data)
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise ValueError("the block cannot be unpacked") from error


def _by_arrow(codec: str, data: bytes) -> bytes:
    stream, block = pa.CompressedInputStream(pa.BufferReader(data), codec), bytearray()
    while len(block) <= MAX_RECORD and (piece := stream.read(BLOCK)):
        block += piece
    return bytes(block)


def _snappy(data: bytes) -> bytes:
    """It begins with the unpacked size, seven bits to a byte, and Avro puts a checksum after it."""
    size = 0
    for at, byte in enumerate(data[:5]):
        size |= (byte & 127) << 7 * at
        if byte < 128:
            break
    if size > min(32 * len(data), MAX_RECORD):  # Snappy packs no tighter
        raise ValueError("the size is wrong")
    block = pa.decompress(data[:-4], size, "snappy", asbytes=True)
    if zlib.crc32(block) != int.from_bytes(data[-4:]):
        raise ValueError("the checksum is wrong")
    return block


CODECS: dict[str, Callable[[bytes], bytes]] = {
    "null": bytes,
    "deflate": lambda data: zlib.decompressobj(-15).decompress(data, MAX_RECORD + 1),
    "snappy": _snappy,
    "zstandard": lambda data: _by_arrow("zstd", data),
    "bzip2": lambda data: _by_arrow("bz2", data),
    "xz": lambda data: lzma.LZMADecompressor().decompress(data, MAX_RECORD + 1),
}
