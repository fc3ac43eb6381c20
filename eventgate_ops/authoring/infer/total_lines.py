"""Recognises a table's totals, by their label or, in any language, by their being the sum of the rows above."""

import math
import re
from collections import Counter
from functools import cached_property
from itertools import pairwise, takewhile
from statistics import fmean

from eventgate.formats.files.cell_forms import form_of, usual_form
from eventgate_ops.authoring.infer.labels import Label, Row, cells_of, figures_beside, has_words, label_of
from eventgate_ops.authoring.infer.sums import adds_up, are_statistic, figures_of, without_small_counts

LAST_LINES = 3
_WORDS = (
    "totals?|totale|totaal|totalt|totaux|sum|summe|summa|gesamt(summe)?|soma|suma|razem|celkem|toplam|összesen|yhteensä"
    "|итого|всего|合计|合計|总计|総計|합계"
)
_TOTAL = re.compile(
    rf"(?P<group>.{{1,60}} )??[\W_]*((grand|sub|net)[ -]?)?({_WORDS})(?P<more>:? [\w ()]{{1,20}})?[\W_]*", re.IGNORECASE
)
_STATISTIC = re.compile(r"[\W_]*(average|avg|mean|median|min(imum)?|max(imum)?|count|std ?(dev)?)[\W_]*", re.IGNORECASE)
_ALSO_NAMES = ("suma", "soma")
_EXTREMES = {"max": max, "min": min}
_MEANS = ("average", "avg", "mean")
_LABEL_CELLS = 3
_BEYOND_CHANCE = 4
"""So many values rarely add up to the next one, where nothing else sets its row apart."""
_EXACT, _ROUNDED = 1e-12, 1e-3


def total_lines(rows: dict[int, Row], *, is_whole: bool) -> dict[int, Label | None]:
    """Each with the cell that tells it from the records, if it has one."""
    table = _Table(rows, _labels(rows, is_whole), is_whole)
    lines = table.labelled_totals()
    subtotals = {line for line, said in table.said.items() if said["group"]}
    if 2 * len(lines & subtotals) > len(subtotals):  # the others are of one row, or of other subtotals
        lines |= subtotals
    lines = table.with_sums_of_all(lines)
    statistics = set(filter(table.may_be_a_statistic, table.statistics))
    if lines.intersection(table.last) or any(map(table.is_statistic_by_itself, statistics)):
        lines |= statistics
    shared = {line: words for line in lines if (words := table.shared_words(line))}
    records = [row for line, row in rows.items() if line not in lines]
    safe = {words for words in set(shared.values()) if not any(has_words(row, words) for row in records)}
    return {line: shared[line] if shared.get(line) in safe else table.telling_cell(line) for line in lines}


def usually_filled(rows: list[Row]) -> list[str]:
    return [name for name in rows[0] if sum(form_of(row[name]) is not None for row in rows) > 0.8 * len(rows)]


def _labels(rows: dict[int, Row], is_whole: bool) -> dict[int, Label]:
    """A total's label may stand behind a date, a code or a name. Such a cell is a label only if its figures add up."""
    leading = {line: label for line, row in rows.items() if (label := label_of(row))}
    behind = {line: label for line in leading if (label := _total_behind(rows[line], leading[line]))}
    if not behind:
        return leading
    trial = _Table(rows, leading | behind, is_whole)
    proven = {behind[line] for line in trial.with_sums_of_all(trial.labelled_totals()) if line in behind}
    return leading | {line: label for line, label in behind.items() if label in proven}


def _total_behind(row: Row, leading: Label) -> Label | None:
    found = next((cell for cell in cells_of(row)[:_LABEL_CELLS] if _TOTAL.fullmatch(cell.cell)), None)
    return None if found == leading else found


class _Table:
    def __init__(self, rows: dict[int, Row], labels: dict[int, Label], is_whole: bool) -> None:
        self._rows, self._labels, self._is_whole = rows, labels, is_whole
        self._counts = Counter(cell for row in rows.values() for cell in cells_of(row))
        self.said = {line: found for line, label in self._labels.items() if (found := _TOTAL.fullmatch(label.cell))}
        """The lines whose label speaks of a total."""
        self._first, *later = rows
        ending = takewhile(lambda line: line in self.said or self._names_a_statistic(line), reversed(later))
        self.statistics = {line for line in ending if line not in self.said}
        self.last = [line for line in later if line not in self.statistics][-LAST_LINES:]
        self._plain = {line: row for line, row in rows.items() if line not in self.said and line not in self.statistics}
        self._body = list(self._plain.values())[:-1] or [rows[self._first]]
        self._filled = usually_filled(self._body)
        self._beside = self._groups_beside_labels()

    @cached_property
    def _in_records(self) -> set[Label]:
        return {cell for row in self._body for cell in cells_of(row)}

    def labelled_totals(self) -> set[int]:
        """Of many orders for Dim Sum some add up by chance, so most lines with a label have to agree."""
        summing = {line for line in self.said if self._sums_a_group(line, 1)}
        found = self._agreeing_subtotals(summing) | set(filter(self._is_labelled_total, self.said))
        agreeing = Counter(self._labels[line] for line in found | summing)
        return {line for line in found if 2 * agreeing[self._labels[line]] > self._counts[self._labels[line]]}

    def _agreeing_subtotals(self, summing: set[int]) -> set[int]:
        """Where several groups add up, a small sum or a group of one row is no chance."""
        subtotals = {line: self._labels[line] for line, said in self.said.items() if said["group"]}
        sums = Counter(label for line, label in subtotals.items() if line in summing)
        agreeing = {line for line, label in subtotals.items() if 3 * sums[label] > 2 * self._counts[label]}
        are_enough = len(agreeing) >= max(2, len(subtotals) / 2)
        return agreeing if are_enough and any(self._sums_a_group(line, 2) for line in agreeing) else set()

    def _is_labelled_total(self, line: int) -> bool:
        """Total Energies is a company and Colgate Total a toothpaste, so more words need more evidence."""
        if self._labels[line] in self._in_records:
            return False
        said, has_gaps = self.said[line], self._has_gaps(line)
        is_at_an_end = line in self.last or (line == self._first and self._may_head_the_table(line))
        is_plain = not said["group"] and self._labels[line] == label_of(self._rows[line])
        if is_plain and (has_gaps or (is_at_an_end and self._own_label(line) and not said["more"])):
            return True
        if said["group"] and not has_gaps:
            return self._sums_a_group(line, _BEYOND_CHANCE) or self._sums_a_group(line, 2, small_counts=False)
        return self._sums_a_group(line, 1 if has_gaps else 2)

    def _sums_a_group(self, line: int, fewest: int, *, small_counts: bool = True) -> bool:
        row = figures_beside(self._rows[line], self._labels[line])
        return any(
            adds_up(row if small_counts else without_small_counts(row, group), group, fewest, _ROUNDED)
            for group in self._beside[line]
            if len(group) >= fewest
        )

    def _may_head_the_table(self, line: int) -> bool:
        if self._labels[line].cell.lower() not in _ALSO_NAMES:
            return True
        figures = figures_of(self._rows[line], self._body, 1)
        return self.stands_out(line) or any(total >= math.fsum(parts) for total, parts in figures)

    def may_be_a_statistic(self, line: int) -> bool:
        """Max and Min are also people, unless both are there or the figure is the extreme one."""
        extreme = _EXTREMES.get(self._labels[line].cell.lower())
        if not extreme or set(_EXTREMES) <= {self._labels[at].cell.lower() for at in self.statistics}:
            return True
        row = self._rows[line]
        if figures := are_statistic(row, list(self._plain.values()), extreme):
            return any(figures)
        # As 9 kg or a time, which is at least one of its column.
        return any(self._counts[cell] > 1 and re.search(r"\d", cell.cell) for cell in cells_of(row))

    def is_statistic_by_itself(self, line: int) -> bool:
        """Average is also a rating."""
        figures = are_statistic(self._rows[line], list(self._plain.values()), fmean)
        is_mean = self._labels[line].cell.lower() in _MEANS and any(figures)
        return is_mean or len(self.statistics) > 1 or self.stands_out(line)

    def with_sums_of_all(self, totals: set[int]) -> set[int]:
        for line in self.last:
            if self._is_sum_of_all(line, but=totals):
                totals = totals | {line}
        return totals

    def _is_sum_of_all(self, line: int, *, but: set[int]) -> bool:
        if not (self._has_gaps(line) or self._own_label(line)):
            return False
        above = [row for at, row in self._rows.items() if at < line and at not in but and at not in self.statistics]
        fewest = 2 if line in self.said or self.stands_out(line) else _BEYOND_CHANCE
        if self._is_whole:
            return adds_up(self._rows[line], above, fewest, _ROUNDED if line in self.said else _EXACT)
        # A sample's sum is scaled to all the lines above.
        scale = line / max(1, len(above))
        return any(
            0.5 < scale * math.fsum(parts) / total < 2 and abs(total) > 10 * max(map(abs, parts))
            for total, parts in figures_of(self._rows[line], above, fewest)
        )

    def stands_out(self, line: int) -> bool:
        own = self._own_label(line)
        return self._has_gaps(line) or bool(own and usual_form([row[own.column] for row in self._body]) != "word")

    def shared_words(self, line: int) -> Label | None:
        """Without the group's name, which may be a person's, and which differs in the next file."""
        if not (said := self.said.get(line)):
            return None
        column, cell, _ = self._labels[line]
        if said["group"]:
            return Label(column, cell[said.end("group") - 1 :], "ENDS_WITH")
        return Label(column, cell[: cell.index(" ", said.start("more")) + 1], "STARTS_WITH") if said["more"] else None

    def telling_cell(self, line: int) -> Label | None:
        if line in self.said:
            return self._labels[line]
        # As the NULL that a database's ROLLUP writes for the group.
        row = self._rows[line]
        markers = (Label(name, row[name].strip()) for name in self._filled if row[name] and not form_of(row[name]))
        return self._own_label(line) or next((one for one in markers if self._counts[one] == 1), None)

    def _has_gaps(self, line: int) -> bool:
        return any(form_of(self._rows[line][name]) is None for name in self._filled)

    def _own_label(self, line: int) -> Label | None:
        label = self._labels.get(line)
        is_own = label and self._counts[label] == 1 and (line in self.said or form_of(label.cell) == "word")
        return label if is_own else None

    def _names_a_statistic(self, line: int) -> bool:
        return bool((label := self._own_label(line)) and _STATISTIC.fullmatch(label.cell))

    def _groups_beside_labels(self) -> dict[int, list[list[Row]]]:
        """The rows above each labelled line and those below it, as far as the next one.

        The one above may be a product, so the rows above are also given with it and its own.
        """
        groups: list[list[Row]] = [[]]
        for line in self._rows:
            if line in self.said:
                groups.append([])
            elif line in self._plain:
                groups[-1].append(self._plain[line])
        beside = {line: groups[index : index + 2] for index, line in enumerate(self.said)}
        for above, line in pairwise(self.said):
            beside[line].append([*beside[above][0], self._rows[above], *beside[line][0]])
        return beside
