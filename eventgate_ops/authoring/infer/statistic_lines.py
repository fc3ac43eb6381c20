"""Tells a table's closing Average, Min or Max from a record of that name."""

import re
from statistics import fmean

from eventgate_ops.authoring.infer.labelled_table import LabelledTable
from eventgate_ops.authoring.infer.labels import cells_of
from eventgate_ops.authoring.infer.sums import are_statistic

_EXTREMES = {"max": max, "min": min}
_MOST_RATINGS = 10


def statistic_lines(table: LabelledTable, totals: set[int]) -> set[int]:
    lines = {line for line in table.statistics if _may_be_a_statistic(table, line)}
    are_sure = totals.intersection(table.last) or any(_is_statistic_by_itself(table, line) for line in lines)
    return lines if are_sure else set()


def _may_be_a_statistic(table: LabelledTable, line: int) -> bool:
    """Max and Min are also people, unless both are there or the figure is the extreme one."""
    extreme = _EXTREMES.get(table.labels[line].cell.lower())
    if not extreme or set(_EXTREMES) <= {table.labels[at].cell.lower() for at in table.statistics}:
        return True
    row = table.rows[line]
    if figures := are_statistic(row, table.records, extreme):
        return any(figures)
    # An extreme that is no plain number, such as 9 kg or a time, repeats a record's cell.
    return any(table.counts[cell] > 1 and re.search(r"\d", cell.cell) for cell in cells_of(row))


def _is_statistic_by_itself(table: LabelledTable, line: int) -> bool:
    if len(table.statistics) > 1 or table.stands_out(line):
        return True
    word = table.labels[line].cell.lower()
    return word not in _EXTREMES and not (word == "average" and _is_a_rating(table, line))


def _is_a_rating(table: LabelledTable, line: int) -> bool:
    """Average is also a step of a short scale, as with Good and Poor. Only figures that are not the mean show it."""
    are_means = are_statistic(table.rows[line], table.records, fmean)
    return len(table.rows) <= _MOST_RATINGS and bool(are_means) and not any(are_means)
