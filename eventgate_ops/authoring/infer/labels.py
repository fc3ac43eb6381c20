"""The cells by which a line of a table is told from the records."""

import re
from typing import Any, NamedTuple

from eventgate.formats.files.cell_forms import form_of

Row = dict[str, Any]


class Label(NamedTuple):
    column: str
    cell: str
    test: str | None = None
    """The SQL function that finds `cell`, where it is only what the labels of many groups share."""


def cells_of(row: Row) -> list[Label]:
    return [Label(name, cell.strip()) for name, cell in row.items() if cell]


def label_of(row: Row) -> Label | None:
    """The first cell that is filled, or the second, after an index."""
    filled = (Label(name, cell.strip()) for name, cell in row.items() if form_of(cell) and re.search(r"\w", cell))
    first = next(filled, None)
    return next(filled, None) if first and first.cell.isdigit() else first


def figures_beside(row: Row, label: Label) -> Row:
    """Where numbers or dates follow the label, a number before it is taken for an id."""
    after = dict(list(row.items())[list(row).index(label.column) + 1 :])
    return after if "number" in map(form_of, after.values()) else row


def has_words(row: Row, words: Label) -> bool:
    cell = (row[words.column] or "").strip()
    return cell.endswith(words.cell) if words.test == "ENDS_WITH" else cell.startswith(words.cell)
