"""The first rows of a CSV file, before its delimiter is known."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from eventgate.formats.files.csv_rows import row_pattern
from eventgate.formats.payloads.csv_dialect import Dialect

_MAX_LINES = 100


class Row(NamedTuple):
    cells: list[str]
    dialect: Dialect
    text: str
    start: int
    end: int

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def used_width(self) -> int:
        """Without the empty cells at its end."""
        return max((position for position, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


def newline_of(head: bytes) -> bytes:
    """A line feed, unless the first line and most others end in a bare carriage return, as on old Macs."""
    endings = re.findall(rb"\r*+\n|\r++", re.sub(rb'"[^"]*"', b"_", head[: 1 << 16]))
    bare = [ending.endswith(b"\r") for ending in endings]
    return b"\r" if bare and bare[0] and 2 * sum(bare) >= len(bare) else b"\n"


def first_rows(head: bytes, newline: bytes, dialects: Iterable[Dialect]) -> Iterator[Row]:
    """The row that starts on each of the first lines, as each dialect would split it. Empty ones are left out."""
    patterns = {dialect: row_pattern(dialect, newline, None) for dialect in dialects}
    for line in islice(re.finditer(rb"[^%b]*+(?:%b|\Z)" % (newline, newline), head), _MAX_LINES):
        if not line[0].strip() or line[0].lower().startswith((b"sep=", b'"sep=')):
            continue
        for dialect, pattern in patterns.items():
            found = pattern.match(head, line.start()) or line
            text = found[0].decode(errors="replace").rstrip("\r\n")
            if (row := Row(dialect.split(text) or _loosely(text, dialect), dialect, text, *found.span())).filled:
                yield row


def rows_from(rows: Iterable[Row], dialect: Dialect, start: int = 0) -> list[Row]:
    """Those of one dialect that follow one another."""
    found = []
    for row in rows:
        if row.dialect == dialect and row.start >= start:
            found.append(row)
            start = row.end
    return found


def as_names(row: Row) -> Row:
    """Names may have spaces outside their quotes, which values may not."""
    delimiter, quote = map(re.escape, (row.dialect.delimiter, row.dialect.quote))
    spaced = quote and re.search(f"(^|{delimiter}) +{quote}", row.text)
    return row._replace(cells=_loosely(row.text, row.dialect)) if spaced else row


def _loosely(text: str, dialect: Dialect) -> list[str]:
    options = {"quotechar": dialect.quote} if dialect.quote else {"quoting": csv.QUOTE_NONE}
    try:
        return next(
            csv.reader([text], delimiter=dialect.delimiter, skipinitialspace=dialect.delimiter != " ", **options), []
        )
    except csv.Error:
        return []
