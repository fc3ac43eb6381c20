"""The cell, or the words, by which a rule can tell each total from the records."""

from eventgate.formats.files.cell_forms import form_of
from eventgate_ops.authoring.infer.labelled_table import LabelledTable
from eventgate_ops.authoring.infer.labels import Label, has_words


def telling_cells(table: LabelledTable, lines: set[int]) -> dict[int, Label | None]:
    shared = {line: words for line in lines if (words := _shared_words(table, line))}
    records = [row for line, row in table.rows.items() if line not in lines]
    safe = {words for words in set(shared.values()) if not any(has_words(row, words) for row in records)}
    return {line: shared[line] if shared.get(line) in safe else _telling_cell(table, line) for line in lines}


def _shared_words(table: LabelledTable, line: int) -> Label | None:
    """Without the group's name, which may be a person's, and which differs in the next file."""
    if not (said := table.said.get(line)):
        return None
    column, cell, _ = table.labels[line]
    if said["group"]:
        return Label(column, cell[said.end("group") - 1 :], "ENDS_WITH")
    return Label(column, cell[: cell.index(" ", said.start("more")) + 1], "STARTS_WITH") if said["more"] else None


def _telling_cell(table: LabelledTable, line: int) -> Label | None:
    if line in table.said:
        return table.labels[line]
    # As the NULL that a database's ROLLUP writes for the group.
    row = table.rows[line]
    markers = (Label(name, row[name].strip()) for name in table.filled if row[name] and not form_of(row[name]))
    return table.own_label(line) or next((one for one in markers if table.counts[one] == 1), None)
