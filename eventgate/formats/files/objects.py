"""JSON objects that follow one another, on one line or spread over several."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from eventgate.contract.sizes import Capacity
from eventgate.formats.files.content import MAX_RECORD, Content
from eventgate.formats.files.json_scanner import SPACE, Scanner
from eventgate.formats.files.lines import Offsets, cut
from eventgate.formats.files.splits import Part
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.support.errors import InvalidInput


def are_objects(head: bytes) -> bool:
    """Whether a file begins with several, that are not simply one to a line.

    A cut line of JSON Lines runs on into the next. That gives no well-formed object, so it is no evidence.
    """
    head, ends = head.lstrip(), _ends(head.lstrip()).tolist()
    if not (head.startswith(b"{") and ends and head[ends[0] :].lstrip().startswith(b"{")):
        return False
    pieces = [head[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    spread = [piece for piece in pieces if b"\n" in piece.strip()]
    share_a_line = [piece for piece in pieces[1:] if piece.lstrip(b" \t").startswith(b"{")]
    if not all(piece.lstrip().startswith(b"{") for piece in pieces):
        return False
    # JSON Lines with a lost line break and then a cut line: as objects, all that follows the cut would be lost.
    if b"\n" in head[ends[-1] :].lstrip() and 2 * (len(spread) + len(share_a_line)) < len(pieces):
        return False
    return bool(share_a_line) or any(isinstance(read_payload(piece), dict) for piece in spread[:100])


def plan_objects(content: Content, limit: Capacity) -> Iterator[Part]:
    row, size = 1, limit.bytes
    while block := content.peek(size):
        if len(ends := _ends(block)[: limit.records]):
            end = int(ends[-1])
            yield Part(content.location, content.offset, end, row, len(ends), xxhash.xxh3_64_intdigest(block[:end]))
            content.skip(end)
            row, size = row + len(ends), limit.bytes
        elif not block.strip(SPACE):
            content.skip(len(block))
        elif len(block) == size < MAX_RECORD:
            size *= 2
        else:
            cause = f"object {row:,} is cut off, has a stray quote or bracket, or is over 256 MiB"
            raise InvalidInput(f"{content.source}: {cause}; export the file again")


def read_objects(block: bytes) -> tuple[pa.Array, Offsets]:
    """The rows of one part, and their indexes. Whatever stands between two objects is part of the second."""
    ends = _ends(block)
    rows = cut(block, np.concatenate([[0], ends[:-1]]), ends)
    return pc.ascii_trim(rows.view(pa.string()), SPACE.decode()).view(pa.binary()), np.arange(len(ends))


def _ends(block: bytes) -> Offsets:
    """Where each whole object ends, up to any bracket that closes nothing."""
    places, marks, depth, _ = Scanner().scan(block)
    sound = np.logical_and.accumulate(depth >= 0)
    return places[(marks == ord("}")) & (depth == 0) & sound] + 1
