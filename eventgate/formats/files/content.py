"""One pass over a file: unzipped, hashed, turned into UTF-8, and copied if it cannot be split where it lies."""

import codecs
import gzip
import hashlib
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from eventgate.formats.files.encodings import as_utf8, codec_for
from eventgate.formats.files.other_formats import refuse_other_formats
from eventgate.support import locations
from eventgate.support.errors import InvalidInput, RunFailed

BLOCK = 1 << 20
MAX_RECORD = 256 << 20
AVRO_MAGIC = b"Obj\x01"


class Content:
    """A reader that only moves forward. Its offsets are those of the file at `location`."""

    def __init__(self, source: str, encoding: str, scratch: str, stack: ExitStack) -> None:
        self.source = self.location = source
        self.offset = self.size = 0
        self.sha256 = hashlib.sha256()
        with self._reading():
            self._file, zipped = open_unzipped(source, stack)
        first = self._read()
        refuse_other_formats(source, first)
        self.is_parquet = first.startswith(b"PAR1\x15")
        self.is_avro = first.startswith(AVRO_MAGIC)
        self.codec = "utf-8" if self.is_parquet or self.is_avro else codec_for(source, first, encoding)
        self._copy: IO[bytes] | None = None
        # Parquet is read in a second pass, which has to find the bytes that were hashed.
        if (zipped and not self.is_avro) or self.codec != "utf-8" or self.is_parquet:
            self.location = scratch_file(scratch)
            self._copy = stack.enter_context(locations.open_write(self.location))
        self._buffer = bytearray()
        raw = self._raw(first)
        self._blocks = raw if self.codec == "utf-8" else as_utf8(source, raw, self.codec, encoding)
        self.has_mark = self.peek(3) == codecs.BOM_UTF8
        self.skip(3 if self.has_mark else 0)

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or fewer at the end."""
        while len(self._buffer) < size and (block := next(self._blocks, None)) is not None:
            self._buffer += block
            if self._copy:
                self._copy.write(block)
        return bytes(memoryview(self._buffer)[:size])

    def peek_lines(self, size: int, newline: bytes) -> memoryview:
        """Whole lines, of about `size` bytes in all."""
        while len(block := self.peek(size)) == size:
            if end := block.rfind(newline) + 1:
                return memoryview(block)[:end]
            if size >= MAX_RECORD:
                raise InvalidInput(f"{self.source}: a line is over 256 MiB; write one record to a line")
            size = min(2 * size, MAX_RECORD)
        return memoryview(block)

    def skip(self, size: int) -> None:
        """Move past bytes that have been peeked at."""
        del self._buffer[:size]
        self.offset += size

    def blocks(self) -> Iterator[bytes]:
        while block := self.peek(BLOCK):
            yield block
            self.skip(len(block))

    def _raw(self, block: bytes) -> Iterator[bytes]:
        while block:
            yield block
            block = self._read()

    def _read(self) -> bytes:
        with self._reading():
            block = self._file.read(BLOCK)
        self.sha256.update(block)
        self.size += len(block)
        return block

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InvalidInput(f"{self.source}: the gzip is cut off or damaged; fetch the file again") from error
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InvalidInput(f"{self.source}: {error.strerror}; give a file that you can read") from error


def open_unzipped(location: str, stack: ExitStack) -> tuple[IO[bytes] | gzip.GzipFile, bool]:
    """And whether it was zipped."""
    file = stack.enter_context(locations.open_read(location))
    zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return (stack.enter_context(gzip.GzipFile(fileobj=file)) if zipped else file), zipped


@contextmanager
def open_content(location: str, encoding: str, scratch: str) -> Iterator[Content]:
    try:
        with ExitStack() as stack:
            yield Content(location, encoding, scratch, stack)
    except OSError as error:
        raise RunFailed(f"could not read {location} or stage it in {scratch}: {error}") from error


def scratch_file(scratch: str) -> str:
    return locations.join(locations.absolute(scratch), f"input-{uuid.uuid4().hex}")
