"""The lines of a table that are no records: units under the header, totals, and a closing note."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from eventgate.formats.files import Sample
from eventgate.formats.files.cell_forms import form_of, usual_form, votes

_TOTAL = re.compile(
    r"(grand[ -]?|sub[ -]?)?(totals?|totale|totaal|totaux|sum|summe|gesamt(summe)?|soma|итого|合计|合計)"
    r"( ?:| [\w ()]{1,20}:?)?",
    re.IGNORECASE,
)
_LAST = 3


class OtherLine(NamedTuple):
    line: int
    what: str
    label: tuple[str, str] | None = None
    """The column that says Total, and its cell."""


def other_lines(sample: Sample) -> list[OtherLine]:
    rows = sample.by_line
    if len(rows) < 2:
        return []
    found = {one.line: one for one in _totals(rows, sample.is_whole)}
    records = {line: row for line, row in rows.items() if line not in found}
    (first, units), *below = records.items() or rows.items()
    cast = votes(list(units.values()), [list(row.values()) for _, row in below])
    numeric = [name for name in units if usual_form([row[name] for _, row in below[:100]]) == "number"]
    if len(below) > 1 and not cast.numbers and any(form_of(units[name]) in ("word", "code") for name in numeric):
        found[first] = OtherLine(first, "a line of units")
    return sorted(found.values()) if len(found) < len(rows) else []


def _totals(rows: dict[int, dict[str, Any]], is_whole: bool) -> Iterator[OtherLine]:
    last = list(rows)[1:][-_LAST:]
    names = list(rows[last[0]])
    body = [row for row in rows.values() if not _label(row)][:-1] or list(rows.values())[:1]
    usually = [name for name in names if sum(row[name] is not None for row in body) > 0.8 * len(body)]
    for line, row in rows.items():
        label, has_gaps = _label(row), any(row[name] is None for name in usually)
        if label and (has_gaps or line in last) and all(other[label[0]] != label[1] for other in body):
            if has_gaps or sum(other[label[0]] == label[1] for other in rows.values()) == 1:
                yield OtherLine(line, "a total", label)
        elif line in last and has_gaps and len(body) > 1:
            if is_whole and any(_is_sum(name, line, rows) for name in names):
                yield OtherLine(line, "a total")
            elif _is_note(row, body):
                yield OtherLine(line, "a closing note")


def _label(row: dict[str, Any]) -> tuple[str, str] | None:
    """In the first cell that is filled, or in the second, after an index."""
    filled = [(name, cell) for name, cell in row.items() if cell and cell.strip()]
    filled = filled[1:] if filled and filled[0][1].isdigit() else filled
    return filled[0] if filled and _TOTAL.fullmatch(filled[0][1].strip()) else None


def _is_sum(name: str, line: int, rows: dict[int, dict[str, Any]]) -> bool:
    cells = [row[name].strip() for at, row in rows.items() if at <= line and row[name]]
    plain = all(re.fullmatch(r"-?[0-9]{1,20}([.,][0-9]{1,9})?", cell) for cell in cells)
    if not (rows[line][name] and len(cells) > 2 and plain):
        return False
    *parts, total = (Decimal(cell.replace(",", ".")) for cell in cells)
    return sum(parts) == total and sum(map(bool, parts)) > 1


def _is_note(row: dict[str, Any], body: list[dict[str, Any]]) -> bool:
    """Words in the first cell alone, where records have a single word or number."""
    (name, first), *others = row.items()
    spaced = [" " in (other[name] or "").strip() for other in body]
    return bool(first and " " in first.strip() and not any(spaced) and not any(cell for _, cell in others))
