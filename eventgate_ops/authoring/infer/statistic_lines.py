"""Tells a table's closing Average, Min or Max from a record of that name."""

import re
from statistics import fmean

from eventgate_ops.authoring.infer.labelled_table import LabelledTable
from eventgate_ops.authoring.infer.labels import cells_of
from eventgate_ops.authoring.infer.sums import are_statistic

_EXTREMES = {"max": max, "min": min}
_MEANS = ("average", "avg", "mean")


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
    # As 9 kg or a time, which is at least one of its column.
    return any(table.counts[cell] > 1 and re.search(r"\d", cell.cell) for cell in cells_of(row))


def _is_statistic_by_itself(table: LabelledTable, line: int) -> bool:
    """Average is also a rating."""
    is_mean = table.labels[line].cell.lower() in _MEANS and any(are_statistic(table.rows[line], table.records, fmean))
    return is_mean or len(table.statistics) > 1 or table.stands_out(line)
