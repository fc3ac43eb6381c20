"""A log that grew: a CSV or JSON Lines file that begins with the whole of an earlier one."""

import codecs
import hashlib
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from eventgate.formats.files.content import BLOCK, open_unzipped
from eventgate.formats.files.lines import line_bounds
from eventgate.formats.files.partitions import file_id
from eventgate.formats.files.reading import changed_file, read_part, read_payloads
from eventgate.formats.files.splits import InputFile, Split
from eventgate.support.errors import RunFailed
from eventgate.support.secret import NO_SECRET, NoSecret


def continued(
    file: InputFile, earlier: Mapping[str, int], secret: NoSecret = NO_SECRET
) -> tuple[InputFile, str | None]:
    """The file with `new_from` set, and the hash of the longest that it begins with. `earlier` has sizes, by hash."""
    sizes = {size for size in earlier.values() if 0 < size < file.size}
    if file.kind not in ("lines", "csv") or not sizes or not file.splits:
        return file, None
    try:
        found = [(digest, end) for digest, end in _beginnings(file, sorted(sizes), secret) if digest in earlier]
    except (OSError, EOFError, UnicodeError) as error:
        raise RunFailed(f"could not read {file.path} again: {error}") from error
    if not found:
        return file, None
    digest, end = found[-1]
    split = next((split for split in reversed(file.splits) if split.part.start <= end), file.splits[0])
    new_from = _first_unfinished(split, end)
    return replace(file, splits=tuple(replace(split, new_from=new_from) for split in file.splits)), digest


def _beginnings(file: InputFile, sizes: list[int], secret: NoSecret) -> list[tuple[str, int]]:
    """For each size, the hash of so many bytes, and where they end in the UTF-8 that the splits refer to."""
    sha256, found, done, end = hashlib.sha256(), [], 0, 0
    decoder = None if file.encoding == "utf-8" else codecs.getincrementaldecoder(file.encoding)()
    with ExitStack() as stack:
        source, _ = open_unzipped(file.path, stack)
        for size in (*sizes, file.size):
            while block := source.read(min(BLOCK, size - done)):
                sha256.update(block)
                done += len(block)
                end += len(decoder.decode(block).encode() if decoder else block)
            found.append((secret.keyed(file_id(sha256.hexdigest(), file.partitions)), end))
    if found.pop()[0] != file.hash:
        raise changed_file(file.splits[0])
    return found


def _first_unfinished(split: Split, end: int) -> int:
    """The position of the first record that does not lie whole before `end`. Its line ending may lie after."""
    block, end = read_part(split), max(0, end - split.part.start)
    newline = split.csv.newline if split.csv else b"\n"
    starts, ends = line_bounds(block, newline)
    index = int(ends.searchsorted(end))
    if index < len(ends) and starts[index] < end and not block[end : ends[index]].strip(b"\r"):
        index += 1
    line = split.part.position + index
    if split.csv:  # a row may span lines
        payloads, positions, _ = read_payloads(split)
        if (before := int(np.searchsorted(positions, line)) - 1) >= 0:
            lines = payloads[before].as_py().decode(split.csv.encoding, "replace").count(newline.decode())
            if positions[before] + lines >= line:
                return int(positions[before])
    return line
