"""Finds the header and the delimiter of a CSV file, below any title lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from eventgate.contract.spec import FilesSpec
from eventgate.fields import Field
from eventgate.formats.files.content import BLOCK, Content
from eventgate.formats.files.csv_rows import row_pattern
from eventgate.formats.files.encodings import not_utf8
from eventgate.formats.files.splits import CsvLayout
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.csv_text import split_row
from eventgate.support.errors import InvalidInput

_DELIMITERS = ",;\t"
_MAX_LINES = 100


class _Row(NamedTuple):
    cells: list[str]
    delimiter: str
    start: int
    end: int

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


def read_header(content: Content, files: FilesSpec, fields: Sequence[Field], reach: int) -> tuple[CsvLayout, int]:
    """Moves past the header. Gives the layout and the number of the next line. Without fields, goes by shape."""
    if files.delimiter and files.delimiter in '"\r\n':
        raise InvalidInput("files.delimiter cannot be a quote or a line ending; give the character between cells")
    head = content.peek(BLOCK)
    newline = _newline(head)
    rows = [row for row in _rows(head, newline, files.delimiter or _DELIMITERS) if row.filled]
    if not rows:
        raise InvalidInput(f"{content.source}: there is no header; give a CSV file that starts with its column names")
    header = _by_names(rows, fields) if fields else _by_shape(rows)
    if not content.has_mark:
        _require_text(content.source, head[: header.end])
    if problem := column_problem(header.cells, fields):
        other = _by_names(list(_rows(head, newline, _DELIMITERS + "|:^~ \x01")), fields)
        if not column_problem(other.cells, fields):
            problem = f"the cells are separated by {other.delimiter!r}; set files.delimiter to that in the contract"
        raise InvalidInput(f"{content.source}: {problem}")
    content.skip(header.end)
    layout = CsvLayout(tuple(header.cells), header.delimiter, content.codec, newline, reach)
    return layout, head.count(newline, 0, header.end) + 1


def column_problem(names: Sequence[str], fields: Sequence[Field]) -> str | None:
    """Why a file with these columns cannot be the contract's."""
    found = match_columns(fields, names)
    if found.ambiguous:
        return f"more than one column could be {found.ambiguous[0].partition(chr(0))[0]!r}; give each a name of its own"
    absent = [field.name for field in fields if field.spec.required and not found.has(field)]
    if not absent:
        return None
    listed = ", ".join(map(repr, absent[:8])) + (f" and {len(absent) - 8} more" if len(absent) > 8 else "")
    fix = "add it to the file, or set `required: false` on the field"
    if not found.positions:
        fix = "check --contract and, for CSV, the header line and files.delimiter"
    return f"required column absent: {listed}; {fix}"


def _newline(head: bytes) -> bytes:
    """A line feed, unless the first line and most others end in a bare carriage return, as on old Macs."""
    endings = re.findall(rb"\r*+\n|\r++", re.sub(rb'"[^"]*"', b"_", head[: 1 << 16]))
    bare = [ending.endswith(b"\r") for ending in endings]
    return b"\r" if bare and bare[0] and 2 * sum(bare) >= len(bare) else b"\n"


def _rows(head: bytes, newline: bytes, delimiters: str) -> Iterator[_Row]:
    """Each of the first lines, as each delimiter would split it."""
    patterns = {delimiter: row_pattern(delimiter, newline, None) for delimiter in delimiters}
    for line in islice(re.finditer(rb"[^%b]*+(?:%b|\Z)" % (newline, newline), head), _MAX_LINES):
        if not line[0].strip() or line[0].lower().startswith((b"sep=", b'"sep=')):
            continue
        for delimiter, pattern in patterns.items():
            found = pattern.match(head, line.start()) or line
            text = found[0].decode(errors="replace").rstrip("\r\n")
            yield _Row(split_row(text, delimiter) or _loosely(text, delimiter), delimiter, *found.span())


def _loosely(text: str, delimiter: str) -> list[str]:
    """Names may have spaces outside their quotes, which values may not."""
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=delimiter != " "), [])
    except csv.Error:
        return []


def _by_names(rows: list[_Row], fields: Sequence[Field]) -> _Row:
    """The first row that names every required field, or else the one that comes closest."""
    required = {field.name for field in fields if field.spec.required}

    def rank(row: _Row) -> tuple[int, int, int]:
        found = match_columns(fields, row.cells)
        named = {*found.positions, *found.ambiguous}
        return len(named & required), -row.start, len(named)

    return max(rows, key=rank)


def _by_shape(rows: list[_Row]) -> _Row:
    """The first row that is as wide as the table and mostly filled, by the delimiter that splits most evenly."""
    shapes = Counter((row.delimiter, len(row.cells)) for row in rows if len(row.cells) > 1)
    if not shapes:
        return rows[0]
    # The shape that holds most cells. Decimal commas split the rows of a semicolon file too, but not its header.
    delimiter, width = max(shapes, key=lambda shape: (shapes[shape] * shape[1], shape[0] != ","))
    table = [row for row in rows if row.delimiter == delimiter and len(row.cells) == width]
    fullest = max(row.filled for row in table)
    return next(row for row in table if row.filled == fullest or row.filled > max(2, fullest // 2))


def _require_text(source: str, header: bytes) -> None:
    try:
        header.decode()
    except UnicodeDecodeError as error:
        raise not_utf8(source) from error
