"""The rows of a JSON document, found by its brackets and commas so that the document is never held whole.

Only the envelope is parsed here. Each row goes to the same strict parser as any payload, so a repeated key or a NaN
rejects that row alone.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from eventgate.contract.sizes import Capacity
from eventgate.fields import Field
from eventgate.formats.files.content import MAX_RECORD, Content
from eventgate.formats.files.json_scanner import SPACE, Scanner
from eventgate.formats.files.lines import Offsets, cut
from eventgate.formats.files.splits import Part
from eventgate.support import strict_json
from eventgate.support.errors import InvalidInput

_MAX_ENVELOPE = 16 << 20


@dataclass
class _List:
    """A list that is inside no other list."""

    depth: int
    start: int
    """Of the part that is being read."""
    row: int = 1
    """That part's first."""
    commas: int = 0
    has_objects: bool = False
    is_empty: bool = True
    parts: list[Part] = field(default_factory=list)
    checksum: Any = field(default_factory=xxhash.xxh3_64)

    def add(self, location: str, text: bytes, offset: int, commas: Offsets, limit: Capacity) -> None:
        """`text` begins at `offset`, and `commas` are the places in the file at which its rows end."""
        self.is_empty = self.is_empty and not text.strip(SPACE)
        done = 0
        while True:
            by_rows = self.row - 1 + limit.records - 1 - self.commas
            if (index := min(int(commas.searchsorted(self.start + limit.bytes)), by_rows)) >= len(commas):
                break
            end = int(commas[index])
            self.checksum.update(text[done : end - offset])
            self.end_part(location, end, self.commas + index + 1)
            done = self.start - offset
        self.checksum.update(text[done:])
        self.commas += len(commas)

    def end_part(self, location: str, end: int, last_row: int) -> None:
        size, rows = end - self.start, last_row - self.row + 1
        self.parts.append(Part(location, self.start, size, self.row, rows, self.checksum.intdigest()))
        self.start, self.row = end + 1, last_row + 1
        self.checksum.reset()


@dataclass
class _Outline:
    """The document with each outermost list replaced by `[its index]`."""

    text: bytearray = field(default_factory=bytearray)
    lists: list[_List] = field(default_factory=list)
    checksum: Any = field(default_factory=xxhash.xxh3_64)


class Document(NamedTuple):
    parts: list[Part]
    rows_at: str | None = None
    """The key of the list that holds the rows, if the document has other keys too, which are not read."""


def plan_document(content: Content, records_at: str | None, fields: Sequence[Field], limit: Capacity) -> Document:
    start = content.offset
    outline = _outline(content, limit)
    try:
        envelope = strict_json.loads(bytes(outline.text))
    except ValueError as error:
        if re.match(rb"\s*\[\d+\]\s*,?\s*\[", outline.text):
            raise InvalidInput(f"{content.source}: it holds several documents; join its lists into one") from error
        if "trailing characters" in str(error) and re.search(rb"\}\s*,\s*\{", outline.text):
            raise InvalidInput(f"{content.source}: its objects are in no list; put [ and ] around them") from error
        raise _broken(content.source, strict_json.cause_of(error)) from error
    lists = {path: outline.lists[index] for path, index in _lists_in(envelope, ())}
    named = {".".join(path): found for path, found in lists.items()}
    of_objects = [name for name, found in named.items() if found.has_objects]
    candidates = of_objects or [name for name, found in named.items() if found.is_empty]
    choices = ", ".join(map(repr, candidates[:8]))
    if () in lists:
        return Document(_parts_of(content, lists[()]))
    if records_at in named:
        rows_at = records_at
    elif _is_record(envelope, fields, is_all_there_is=not (records_at or candidates)):
        whole = Part(content.location, start, content.offset - start, 1, 1, outline.checksum.intdigest())
        return Document(_within_limit(content, [whole]))
    elif records_at:
        fix = f"set files.records_at to one of {choices}" if choices else "check files.records_at"
        raise InvalidInput(f"{content.source}: there is no list at {records_at!r}; {fix}")
    elif len(of_objects) > 1:
        raise InvalidInput(
            f"{content.source}: several lists could hold the rows; set files.records_at to one of {choices}"
        )
    elif candidates:
        rows_at = candidates[0]
    else:
        raise InvalidInput(
            f"{content.source}: there is no list of objects; put the rows in one, or set files.records_at"
        )
    return Document(_parts_of(content, named[rows_at]), rows_at if _count_values(envelope) > 1 else None)


def read_document(block: bytes) -> tuple[pa.Array, Offsets]:
    """The rows of one part, and their indexes. Nothing between two commas, or after the last, is no row."""
    places, marks, depth, _ = Scanner().scan(block)
    commas = places[(marks == ord(",")) & (depth == 0)]
    rows = cut(block, np.concatenate([[0], commas + 1]), np.concatenate([commas, [len(block)]]))
    rows = pc.ascii_trim(rows.view(pa.string()), SPACE.decode()).view(pa.binary())
    kept = np.flatnonzero(pc.binary_length(rows).to_numpy())
    return rows.take(kept), kept


def _outline(content: Content, limit: Capacity) -> _Outline:
    outline, scanner = _Outline(), Scanner()
    current: _List | None = None
    for block in content.blocks():
        outline.checksum.update(block)
        places, marks, depth, lists = scanner.scan(block)
        edges = np.flatnonzero(((marks == ord("[")) & (lists == 1)) | ((marks == ord("]")) & (lists == 0)))
        done = after = 0
        for edge in [*edges.tolist(), len(places)]:
            place = int(places[edge]) if edge < len(places) else len(block)
            if current:
                own, level = marks[after:edge], depth[after:edge] - current.depth
                if (level < 0).any() or (edge < len(places) and depth[edge] != current.depth - 1):
                    raise _broken(content.source, "its brackets do not match")
                current.has_objects |= bool(((own == ord("{")) & (level == 1)).any())
                commas = places[after:edge][(own == ord(",")) & (level == 0)]
                current.add(content.location, block[done:place], content.offset + done, commas + content.offset, limit)
                if edge < len(places):
                    current.end_part(content.location, content.offset + place, current.commas + 1)
            else:
                outline.text += block[done:place]
            if len(outline.text) > _MAX_ENVELOPE or len(outline.lists) > 100_000:
                raise _broken(content.source, "too much of it is outside any list")
            if edge < len(places):
                current = None if current else _List(int(depth[edge]), content.offset + place + 1)
                if current:
                    outline.text += b"[%d]" % len(outline.lists)
                    outline.lists.append(current)
            done, after = place + 1, edge + 1
    if current or scanner.in_string or scanner.depth:
        raise _broken(content.source, "it is cut off, or has a stray quote or bracket")
    return outline


def _lists_in(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
    if isinstance(node, list):
        yield path, node[0]
    for key, value in node.items() if isinstance(node, dict) else ():
        yield from _lists_in(value, (*path, key))


def _count_values(node: Any) -> int:
    return sum(map(_count_values, node.values())) if isinstance(node, dict) else 1


def _is_record(envelope: Any, fields: Sequence[Field], *, is_all_there_is: bool) -> bool:
    """Whether the document is itself one record. Where no list could hold the rows, one known key is enough."""
    present = envelope.keys() if isinstance(envelope, dict) else set()
    if is_all_there_is:
        return not fields or any(field.path[0] in present for field in fields)
    required = {field.path[0] for field in fields if field.spec.required and not field.other_paths}
    return 2 * len(required & present) > len(required)


def _parts_of(content: Content, rows: _List) -> list[Part]:
    return [] if rows.is_empty else _within_limit(content, rows.parts)


def _within_limit(content: Content, parts: list[Part]) -> list[Part]:
    if any(part.size > 2 * MAX_RECORD for part in parts):
        raise InvalidInput(f"{content.source}: a row is over 256 MiB; check files.records_at")
    return parts


def _broken(source: str, cause: str) -> InvalidInput:
    return InvalidInput(
        f"{source}: not a JSON document ({cause}); export it again, or name it .jsonl if each line is one record"
    )
