"""Recognises a table's totals, by their label or, in any language, by their being the sum of the rows above."""

import math
from collections import Counter

from eventgate_ops.authoring.infer.labelled_table import TOTAL, LabelledTable
from eventgate_ops.authoring.infer.labels import Label, Row, cells_of, figures_beside, label_of
from eventgate_ops.authoring.infer.statistic_lines import statistic_lines
from eventgate_ops.authoring.infer.sums import adds_up, figures_of, without_small_counts
from eventgate_ops.authoring.infer.telling_cells import telling_cells

_ALSO_NAMES = ("suma", "soma")
_LABEL_CELLS = 3
_BEYOND_CHANCE = 4
"""So many values rarely add up to the next one, where nothing else sets its row apart."""
_EXACT, _ROUNDED = 1e-12, 1e-3


def total_lines(rows: dict[int, Row], *, is_whole: bool) -> dict[int, Label | None]:
    """Each with the cell that tells it from the records, if it has one."""
    table = LabelledTable(rows, _labels(rows, is_whole), is_whole)
    lines = _totals(table)
    return telling_cells(table, lines | statistic_lines(table, lines))


def _totals(table: LabelledTable) -> set[int]:
    lines = _labelled_totals(table)
    if 2 * len(lines & table.subtotals) > len(table.subtotals):  # the others are of one row, or of other subtotals
        lines |= table.subtotals
    return _with_sums_of_all(table, lines)


def _labels(rows: dict[int, Row], is_whole: bool) -> dict[int, Label]:
    """A total's label may stand behind a date, a code or a name. Such a cell is a label only if its figures add up."""
    leading = {line: label for line, row in rows.items() if (label := label_of(row))}
    behind = {line: label for line in leading if (label := _total_behind(rows[line], leading[line]))}
    if not behind:
        return leading
    trial = LabelledTable(rows, leading | behind, is_whole)
    proven = {behind[line] for line in _totals(trial) if line in behind}
    return leading | {line: label for line, label in behind.items() if label in proven}


def _total_behind(row: Row, leading: Label) -> Label | None:
    found = next((cell for cell in cells_of(row)[:_LABEL_CELLS] if TOTAL.fullmatch(cell.cell)), None)
    return None if found == leading else found


def _labelled_totals(table: LabelledTable) -> set[int]:
    """Of many orders for Dim Sum some add up by chance, so most lines with a label have to agree."""
    summing = {line for line in table.said if _sums_a_group(table, line, 1)}
    found = _agreeing_subtotals(table, summing) | {line for line in table.said if _is_labelled_total(table, line)}
    agreeing = Counter(table.labels[line] for line in found | summing)
    return {line for line in found if 2 * agreeing[table.labels[line]] > table.counts[table.labels[line]]}


def _agreeing_subtotals(table: LabelledTable, summing: set[int]) -> set[int]:
    """Where several groups add up, a small sum or a group of one row is no chance."""
    subtotals = {line: table.labels[line] for line in table.subtotals}
    sums = Counter(label for line, label in subtotals.items() if line in summing)
    agreeing = {line for line, label in subtotals.items() if 3 * sums[label] > 2 * table.counts[label]}
    are_enough = len(agreeing) >= max(2, len(subtotals) / 2)
    return agreeing if are_enough and any(_sums_a_group(table, line, 2) for line in agreeing) else set()


def _is_labelled_total(table: LabelledTable, line: int) -> bool:
    """Total Energies is a company and Colgate Total a toothpaste, so more words need more evidence."""
    if table.labels[line] in table.in_records:
        return False
    said, has_gaps = table.said[line], table.has_gaps(line)
    is_at_an_end = line in table.last or (line == table.first and _may_head_the_table(table, line))
    is_plain = not said["group"] and table.labels[line] == label_of(table.rows[line])
    if is_plain and (has_gaps or (is_at_an_end and table.own_label(line) and not said["more"])):
        return True
    if said["group"] and not has_gaps:
        return _sums_a_group(table, line, _BEYOND_CHANCE) or _sums_a_group(table, line, 2, small_counts=False)
    return _sums_a_group(table, line, 1 if has_gaps else 2)


def _sums_a_group(table: LabelledTable, line: int, fewest: int, *, small_counts: bool = True) -> bool:
    row = figures_beside(table.rows[line], table.labels[line])
    return any(
        adds_up(row if small_counts else without_small_counts(row, group), group, fewest, _ROUNDED)
        for group in table.beside[line]
        if len(group) >= fewest
    )


def _may_head_the_table(table: LabelledTable, line: int) -> bool:
    if table.labels[line].cell.lower() not in _ALSO_NAMES:
        return True
    figures = figures_of(table.rows[line], table.body, 1)
    return table.stands_out(line) or any(total >= math.fsum(parts) for total, parts in figures)


def _with_sums_of_all(table: LabelledTable, totals: set[int]) -> set[int]:
    for line in table.last:
        if _is_sum_of_all(table, line, but=totals):
            totals = totals | {line}
    return totals


def _is_sum_of_all(table: LabelledTable, line: int, *, but: set[int]) -> bool:
    if not (table.has_gaps(line) or table.own_label(line)):
        return False
    above = [row for at, row in table.rows.items() if at < line and at not in but and at not in table.statistics]
    fewest = 2 if line in table.said or table.stands_out(line) else _BEYOND_CHANCE
    if table.is_whole:
        return adds_up(table.rows[line], above, fewest, _ROUNDED if line in table.said else _EXACT)
    # A sample's sum is scaled to all the lines above.
    scale = line / max(1, len(above))
    return any(
        0.5 < scale * math.fsum(parts) / total < 2 and abs(total) > 10 * max(map(abs, parts))
        for total, parts in figures_of(table.rows[line], above, fewest)
    )
