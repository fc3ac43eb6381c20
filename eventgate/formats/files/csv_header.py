"""Finds the header and the delimiter of a CSV file, below any title lines."""

import re
from collections import Counter
from collections.abc import Sequence

from eventgate.contract.spec import FilesSpec
from eventgate.fields import Field
from eventgate.formats.files.content import BLOCK, Content
from eventgate.formats.files.csv_head import Row, as_names, first_rows, newline_of, rows_from
from eventgate.formats.files.csv_shape import header_by_shape
from eventgate.formats.files.encodings import not_utf8
from eventgate.formats.files.splits import CsvLayout
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.csv_dialect import Dialect
from eventgate.support.errors import InvalidInput

_DELIMITERS, _RARER_DELIMITERS = ",;\t", "|:^~ \x01"
_NEARLY = 0.9


def read_header(content: Content, files: FilesSpec, fields: Sequence[Field], reach: int) -> tuple[CsvLayout, int]:
    """Moves past the header. Gives the layout and the number of the next line. Without fields, goes by shape."""
    head = content.peek(BLOCK)
    newline = newline_of(head)

    def rows_by(delimiters: str) -> list[Row]:
        usable = (one for one in delimiters if one not in (files.quote, files.escape))
        return list(first_rows(head, newline, (Dialect.of(files, one) for one in usable)))

    rows = rows_by(files.delimiter or _DELIMITERS + "|" * (not fields))
    if files.columns:
        header = _given(files, rows)
    elif not rows:
        raise InvalidInput(f"{content.source}: there is no header; give a CSV file that starts with its column names")
    else:
        header = _fitted(_by_names(rows, fields) if fields else as_names(header_by_shape(rows)), rows)
    if not content.has_mark:
        _require_text(content.source, head[: header.end])
    if problem := column_problem(header.cells, fields):
        if files.columns:
            problem = f"{problem.partition(';')[0]}; list every column of the file in files.columns"
        elif not column_problem((other := _by_names(rows_by(_DELIMITERS + _RARER_DELIMITERS), fields)).cells, fields):
            problem = (
                f"the cells are separated by {other.dialect.delimiter!r}; set files.delimiter to that in the contract"
            )
        elif not column_problem([cell.strip("'") for cell in header.cells], fields):
            problem = 'the names are in single quotes; set files.quote to "\'" in the contract'
        raise InvalidInput(f"{content.source}: {problem}")
    content.skip(header.end)
    layout = CsvLayout(tuple(header.cells), header.dialect, content.codec, newline, reach)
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
        fix = "check --contract and, for CSV, files.delimiter; if there is no header, list the names in files.columns"
    return f"required column absent: {listed}; {fix}"


def _by_names(rows: list[Row], fields: Sequence[Field]) -> Row:
    """The first row that names every required field, or else the one that comes closest."""
    required = {field.name for field in fields if field.spec.required}

    def rank(row: Row) -> tuple[int, int, int]:
        found = match_columns(fields, row.cells)
        named = {*found.positions, *found.ambiguous}
        return len(named & required), -row.start, len(named)

    return max(map(as_names, rows), key=rank)


def _given(files: FilesSpec, rows: list[Row]) -> Row:
    """For `files.columns`. A first line that only repeats those names is passed over."""
    names = files.columns or []
    fitting = Counter(row.dialect for row in rows if row.used_width <= len(names) <= len(row.cells))
    dialect = max(fitting, key=fitting.__getitem__, default=Dialect.of(files, files.delimiter or ","))
    header = Row(names, dialect, "", 0, 0)
    for first in map(as_names, rows_from(rows, dialect)[:1]):
        if {cell.strip().lower() for cell in first.cells} <= {"", *(name.strip().lower() for name in names)}:
            header = header._replace(end=first.end)
    return _fitted(header, rows)


def _fitted(header: Row, rows: list[Row]) -> Row:
    """With as many cells as the rows have, where the difference is one of columns without a name."""
    below, names = rows_from(rows, header.dialect, header.end), header.cells
    width = max(counted := Counter(len(row.cells) for row in below), key=counted.__getitem__, default=len(names))
    usual = [row for row in below if len(row.cells) == width]
    if len(usual) < _NEARLY * len(below):
        return header
    if header.used_width <= width <= len(names):
        return header._replace(cells=names[:width])
    # In one row alone, an extra cell may as well come from a delimiter inside a value.
    if width > len(names) and len(usual) > 1 and all(row.used_width <= len(names) for row in usual):
        return header._replace(cells=names + [""] * (width - len(names)))
    # R's write.table numbers its rows, in quotes, and gives that column no name.
    numbered = header.text.startswith('"') and all(re.match('"[0-9]+"', row.text) for row in usual)
    return header._replace(cells=["", *names]) if width == len(names) + 1 and numbered and usual[1:] else header


def _require_text(source: str, header: bytes) -> None:
    try:
        header.decode()
    except UnicodeDecodeError as error:
        raise not_utf8(source) from error
