"""The lines of a table that are no records: units or dashes under the header, the header again, totals and a note."""

import re
from typing import NamedTuple

from eventgate.formats.files import Sample
from eventgate.formats.files.cell_forms import form_of, usual_form, votes
from eventgate_ops.authoring.infer.labelled_table import LAST_LINES, usually_filled
from eventgate_ops.authoring.infer.labels import Label, Row, cells_of
from eventgate_ops.authoring.infer.total_lines import total_lines


class OtherLine(NamedTuple):
    line: int
    what: str
    label: Label | None = None
    """The cell by which a rule can reject it."""


def other_lines(sample: Sample) -> list[OtherLine]:
    rows = sample.by_line
    found = [OtherLine(line, "the header again", label) for line, row in rows.items() if (label := _as_header(row))]
    found += [OtherLine(line, "a line of dashes", label) for line, row in rows.items() if (label := _as_dashes(row))]

    def rest() -> dict[int, Row]:
        taken = {one.line for one in found}
        return {line: row for line, row in rows.items() if line not in taken}

    if len(records := rest()) > 1:
        totals = total_lines(records, is_whole=sample.is_whole)
        found += [OtherLine(line, "a total", label) for line, label in totals.items()]
    if len(records := rest()) > 2:
        found += [OtherLine(line, "a closing note") for line in _notes(records)]
        (line, first), *below = records.items()
        if _are_units(first, [row for _, row in below[:100]]):
            found.append(OtherLine(line, "a line of units"))
    return sorted(found, key=lambda one: one.line) if rest() else []


def _as_header(row: Row) -> Label | None:
    """As where files were joined with `cat`."""
    named = cells_of(row)
    is_header = len(named) > 1 and all(one.column.strip() == one.cell.removeprefix("\ufeff") for one in named)
    return named[-1] if is_header else None


def _as_dashes(row: Row) -> Label | None:
    """As sqlcmd underlines its header."""
    cells = cells_of(row)
    is_dashes = all(re.fullmatch("[-=]+", one.cell) for one in cells) and any(len(one.cell) > 1 for one in cells)
    return max(cells, key=lambda one: len(one.cell)) if is_dashes else None


def _are_units(row: Row, below: list[Row]) -> bool:
    """Words above all the numbers, in a row that is otherwise not much like a record."""
    cast = votes(list(row.values()), [list(one.values()) for one in below])
    numeric = [name for name in row if usual_form([one[name] for one in below]) == "number"]
    has_words = any(form_of(row[name]) in ("word", "code") for name in numeric)
    return has_words and not cast.numbers and cast.alike <= cast.names


def _notes(rows: dict[int, Row]) -> list[int]:
    """Words in the first cell alone, where records have a single word or number, and more cells."""
    body = list(rows.values())[:-1]
    first, *others = body[0]
    last = list(rows)[1:][-LAST_LINES:]
    spaced = [line for line, row in rows.items() if " " in (row[first] or "").strip()]
    is_alone = all(line in last and not any(rows[line][name] for name in others) for line in spaced)
    return spaced if is_alone and set(others) & set(usually_filled(body)) else []
