"""Where the rows of a CSV file begin and end.

A row is one line. It goes on past the line's end only if a quote is open or an escape stands there, and the lines that
follow complete a well-formed row as wide as the header. So a stray quote costs its own row and no other.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import xxhash

from eventgate.contract.sizes import Capacity
from eventgate.formats.files.content import Content
from eventgate.formats.files.encodings import not_utf8
from eventgate.formats.files.lines import Block, Offsets, count_lines, first_lines, line_bounds, records_between
from eventgate.formats.files.splits import CsvLayout, Part
from eventgate.formats.payloads.csv_dialect import Dialect


def plan_csv(content: Content, layout: CsvLayout, line: int, limit: Capacity) -> Iterator[Part]:
    """The parts after the header, which ends before `line`."""
    damage = 0
    while lines := content.peek_lines(limit.bytes, layout.newline):
        lines, _ = first_lines(lines, layout.newline, limit.records)
        spans = _long_rows(lines, layout, lambda size: content.peek(size + layout.reach + 1))
        block = content.peek(max([len(lines), *(end for _, end in spans)]))
        damage += _net_damage(block)
        rows = count_lines(block, layout.newline)
        yield Part(content.location, content.offset, len(block), line, rows, xxhash.xxh3_64_intdigest(block))
        content.skip(len(block))
        line += rows
    # In a file that is plainly UTF-8, a damaged row is a bad record and not a wrong setting.
    if damage > 0 and not content.has_mark:
        raise not_utf8(content.source)


def _net_damage(lines: bytes) -> int:
    """The places that are not UTF-8, less the characters beyond ASCII that are.

    One good character is no proof: some words in GBK or Shift JIS happen to be well-formed UTF-8.
    """
    if lines.isascii():
        return 0
    readable = lines.decode(errors="ignore")
    damaged = len(lines.decode(errors="replace")) - len(readable)
    return damaged - (len(readable) - len(readable.encode("ascii", "ignore")))


def read_csv(block: bytes, layout: CsvLayout) -> tuple[pa.Array, Offsets]:
    """The rows in UTF-8, and the index of the line on which each starts."""
    starts, ends = line_bounds(block, layout.newline)
    begins_row = np.ones(len(starts), bool)
    for start, end in _long_rows(block, layout, lambda _: block):
        first, after = starts.searchsorted((start, end))
        begins_row[first + 1 : after] = False
        ends[first] = ends[after - 1]
    # A spreadsheet writes an empty row as nothing but delimiters.
    padding = b" \t\r" + layout.dialect.delimiter.encode("ascii", "ignore")
    payloads, kept = records_between(block, starts[begins_row], ends[begins_row], padding)
    return payloads, np.flatnonzero(begins_row)[kept]


def row_pattern(dialect: Dialect, newline: bytes, width: int | None) -> re.Pattern[bytes]:
    """A well-formed row with its line ending."""
    cell, more = dialect.cell_pattern, "*+" if width is None else f"{{{width - 1}}}"
    ending = r"\r*(?:\n|\Z)" if newline == b"\n" else r"(?:\r|\Z)"
    return re.compile(f"(?:{cell})(?:{re.escape(dialect.delimiter)}(?:{cell})){more}{ending}".encode())


def _long_rows(lines: Block, layout: CsvLayout, look_ahead: Callable[[int], bytes]) -> Iterator[tuple[int, int]]:
    """The ranges of the rows that start in `lines` and may span several lines."""
    if not len(starts := _may_go_on(lines, layout)):
        return
    text, row = look_ahead(len(lines)), row_pattern(layout.dialect, layout.newline, len(layout.header))
    end = 0
    for start in starts.tolist():
        found = row.match(text, start, start + layout.reach + 1) if start >= end else None
        if found and found.end() - start <= layout.reach:
            end = found.end()
            yield start, end


def _may_go_on(lines: Block, layout: CsvLayout) -> Offsets:
    """Where the lines start that hold an escape, or whose quotes do not pair up around cells."""
    data, dialect = np.frombuffer(lines, np.uint8), layout.dialect
    whole = lines.obj if isinstance(lines, memoryview) else lines
    quotes, escapes = (
        np.flatnonzero(data == mark[-1]) if mark and mark in whole else np.zeros(0, int)  # type: ignore[operator]
        for mark in (dialect.quote.encode(), dialect.escape.encode())
    )
    if not (len(quotes) or len(escapes)):
        return quotes
    starts, ends = line_bounds(lines, layout.newline)
    first = quotes.searchsorted(starts)
    counts = np.diff(first, append=len(quotes))
    opening = quotes[(np.arange(len(quotes)) - np.repeat(first, counts)) % 2 == 0]
    may_precede = np.zeros(256, bool)
    may_precede[list((dialect.delimiter + dialect.quote).encode("ascii", "ignore") + layout.newline)] = True
    doubtful = counts % 2 == 1
    inside_a_cell = opening[~may_precede[data[opening - 1]] & (opening > 0)]
    doubtful[ends.searchsorted(np.concatenate([inside_a_cell, escapes]))] = True
    return starts[doubtful]
