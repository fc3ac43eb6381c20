"""A table as the search for totals sees it: the lines whose label speaks of a total or a statistic, and the rest."""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise, takewhile

from eventgate.formats.files.cell_forms import form_of, usual_form
from eventgate_ops.authoring.infer.labels import Label, Row, cells_of

LAST_LINES = 3
_WORDS = (
    "totals?|totale|totaal|totalt|totaux|sum|summe|summa|gesamt(summe)?|soma|suma|razem|celkem|toplam|összesen|yhteensä"
    "|итого|всего|合计|合計|总计|総計|합계"
)
TOTAL = re.compile(
    rf"(?P<group>.{{1,60}} )??[\W_]*((grand|sub|net)[ -]?)?({_WORDS})(?P<more>:? [\w ()]{{1,20}})?[\W_]*", re.IGNORECASE
)
_STATISTIC = re.compile(r"[\W_]*(average|avg|mean|median|min(imum)?|max(imum)?|count|std ?(dev)?)[\W_]*", re.IGNORECASE)


def usually_filled(rows: list[Row]) -> list[str]:
    return [name for name in rows[0] if sum(form_of(row[name]) is not None for row in rows) > 0.8 * len(rows)]


class LabelledTable:
    def __init__(self, rows: dict[int, Row], labels: dict[int, Label], is_whole: bool) -> None:
        self.rows, self.labels, self.is_whole = rows, labels, is_whole
        self.counts = Counter(cell for row in rows.values() for cell in cells_of(row))
        self.said = {line: found for line, label in self.labels.items() if (found := TOTAL.fullmatch(label.cell))}
        """The lines whose label speaks of a total."""
        self.subtotals = {line for line, said in self.said.items() if said["group"]}
        self.first, *later = rows
        ending = takewhile(lambda line: line in self.said or self._names_a_statistic(line), reversed(later))
        self.statistics = {line for line in ending if line not in self.said}
        self.last = [line for line in later if line not in self.statistics][-LAST_LINES:]
        self._plain = {line: row for line, row in rows.items() if line not in self.said and line not in self.statistics}
        self.records = list(self._plain.values())
        self.body = self.records[:-1] or [rows[self.first]]
        self.filled = usually_filled(self.body)
        self.beside = self._groups_beside_labels()

    @cached_property
    def in_records(self) -> set[Label]:
        return {cell for row in self.body for cell in cells_of(row)}

    def stands_out(self, line: int) -> bool:
        own = self.own_label(line)
        return self.has_gaps(line) or bool(own and usual_form([row[own.column] for row in self.body]) != "word")

    def has_gaps(self, line: int) -> bool:
        return any(form_of(self.rows[line][name]) is None for name in self.filled)

    def own_label(self, line: int) -> Label | None:
        label = self.labels.get(line)
        is_own = label and self.counts[label] == 1 and (line in self.said or form_of(label.cell) == "word")
        return label if is_own else None

    def _names_a_statistic(self, line: int) -> bool:
        return bool((label := self.own_label(line)) and _STATISTIC.fullmatch(label.cell))

    def _groups_beside_labels(self) -> dict[int, list[list[Row]]]:
        """The rows above each labelled line and those below it, as far as the next one.

        The one above may be a product, so the rows above are also given with it and its own.
        """
        groups: list[list[Row]] = [[]]
        for line in self.rows:
            if line in self.said:
                groups.append([])
            elif line in self._plain:
                groups[-1].append(self._plain[line])
        beside = {line: groups[index : index + 2] for index, line in enumerate(self.said)}
        for above, line in pairwise(self.said):
            beside[line].append([*beside[above][0], self.rows[above], *beside[line][0]])
        return beside
