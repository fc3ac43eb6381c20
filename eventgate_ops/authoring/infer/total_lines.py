"""Recognises a table's totals, by their label or, in any language, by their being the sum of the rows above."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from eventgate.formats.files.cell_forms import form_of, usual_form

Row = dict[str, Any]

LAST_LINES = 3
_WORDS = (
    "totals?|totale|totaal|totalt|totaux|sum|summe|summa|gesamt(summe)?|soma|suma|razem|celkem|toplam|összesen|yhteensä"
    "|итого|всего|合计|合計|总计|総計|합계"
)
_TOTAL = re.compile(rf"[\W_]*((grand|sub|net)[ -]?)?({_WORDS})(?P<more>:? [\w ()]{{1,20}})?[\W_]*", re.IGNORECASE)
_BEYOND_CHANCE = 4
"""So many values rarely add up to the next one, where nothing else sets its row apart."""


class Label(NamedTuple):
    column: str
    cell: str


def total_lines(rows: dict[int, Row], *, is_whole: bool) -> Iterator[tuple[int, Label | None]]:
    """Each with the cell that tells it from the records, if it has one."""
    labels = {line: _label(row) for line, row in rows.items()}
    said = {line: found for line, label in labels.items() if label and (found := _TOTAL.fullmatch(label.cell))}
    plain = {line: row for line, row in rows.items() if line not in said}
    body, last = list(plain.values())[:-1] or list(rows.values())[:1], list(rows)[1:][-LAST_LINES:]
    filled, counts = usually_filled(body), Counter(labels.values())
    in_records = {(name, (cell or "").strip()) for row in body for name, cell in row.items()} if said else set()
    for line in sorted({*said, *last}):
        row, label = rows[line], labels[line]
        has_gaps = any(row[name] is None for name in filled)
        own = label if label and counts[label] == 1 and (line in said or form_of(label.cell) == "word") else None
        # Total Energies is a company, so more words need more evidence.
        if line in said and label not in in_records and (has_gaps or (own and line in last and not said[line]["more"])):
            yield line, label
        elif line in last and (has_gaps or own):
            stands_out = has_gaps or line in said or (own and usual_form([one[own.column] for one in body]) != "word")
            above = [one for at, one in plain.items() if at < line]
            # A sample's sum is scaled to all the lines above.
            scale = None if is_whole else line / max(1, len(above))
            if any(_is_sum(row[name], above, name, 2 if stands_out else _BEYOND_CHANCE, scale) for name in row):
                yield line, own


def usually_filled(rows: list[Row]) -> list[str]:
    return [name for name in rows[0] if sum(row[name] is not None for row in rows) > 0.8 * len(rows)]


def _label(row: Row) -> Label | None:
    """The first cell that is filled, or the second, after an index."""
    filled = (Label(name, cell.strip()) for name, cell in row.items() if cell and cell.strip())
    first = next(filled, None)
    return next(filled, None) if first and first.cell.isdigit() else first


def _is_sum(cell: str | None, above: list[Row], name: str, fewest: int, scale: float | None) -> bool:
    for point in ".,":
        if not (total := _number(cell, point)):
            continue
        parts = [part for row in above if (part := _number(row[name], point))]
        if len(parts) < fewest:
            continue
        if scale is None:
            if math.isclose(total, math.fsum(parts), rel_tol=1e-12):
                return True
        elif 0.5 < scale * math.fsum(parts) / total < 2 and abs(total) > 10 * max(map(abs, parts)):
            return True
    return False


def _number(cell: str | None, point: str) -> float | None:
    """Whatever groups its thousands."""
    text = re.sub(r"[\s',]" if point == "." else r"[\s'.]", "", cell or "").replace(point, ".")
    return float(text) if re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]+)?", text) else None
