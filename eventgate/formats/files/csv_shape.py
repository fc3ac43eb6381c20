"""Finds a CSV file's header without a contract, by the shape of its first rows."""

from collections import Counter

from eventgate.formats.files.cell_forms import votes
from eventgate.formats.files.csv_head import Row, rows_from


def header_by_shape(rows: list[Row]) -> Row:
    """The first row that is as wide as the table and mostly filled, or the row of names above that."""
    readings = [rows_from(rows, dialect) for dialect in dict.fromkeys(row.dialect for row in rows)]
    # Decimal commas split the rows of a semicolon file too, but not its header.
    lines, table = max(
        ((lines, _table(lines)) for lines in readings),
        key=lambda found: (len(found[1]), found[1] and len(found[1][0].cells), found[0][0].dialect.delimiter != ","),
    )
    if not table or (len(lines[0].cells) == 1 and 2 * len(table) <= len(lines) - lines.index(table[0])):
        return rows[0]  # one column, in which a few values hold a delimiter
    fullest = max(row.filled for row in table)
    first = next(row for row in table if row.filled == fullest or row.filled > max(2, fullest // 2))
    below = [row.cells for row in table if row.start > first.start]
    if (found := votes(first.cells, below)).names:
        return first
    for row in reversed(lines[: lines.index(first)]):
        if not votes(row.cells, below).for_data and (_could_name(row, table) or (found.for_data and row.filled > 1)):
            return row
    return first


def _table(lines: list[Row]) -> list[Row]:
    """The rows of the width that holds most cells."""
    widths = Counter(len(row.cells) for row in lines if len(row.cells) > 1)
    width = max(widths, key=lambda width: widths[width] * width, default=0)
    return [row for row in lines if len(row.cells) == width]


def _could_name(row: Row, table: list[Row]) -> bool:
    """It names every column that has values, or all but the first, which is where an index stands."""
    used = max(one.used_width for one in table)
    return used <= row.used_width <= len(table[0].cells) and all(cell.strip() for cell in row.cells[1 : row.used_width])
