"""From a field's cell to its typed column and the faults found on the way."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from eventgate.checking.constraints import outside_limits
from eventgate.contract.reasons import SHAPE, Fault, field_fault
from eventgate.fields import Field
from eventgate.formats.payloads.cells import Cell, Cells, choices
from eventgate.formats.payloads.json_cells import rows_with
from eventgate.support.arrays import Mask, matches, null_unless, nulls

Faults = dict[Fault, Mask]


def read_field(field: Field, cells: Mapping[str, Cell]) -> tuple[pa.Array, Faults]:
    """`read_column`, for each row from the place that holds its value."""
    if not field.other_paths:
        return read_column(field, cells[field.name])
    count = len(cells[field.name].text)
    columns, positions, faults = [], np.arange(count), Faults()
    for number, (_, cell, rows) in enumerate(choices(field, cells)):
        values, found = read_column(field, cell)
        columns.append(values)
        positions[rows] += number * count
        faults |= {fault: marked & rows | faults.get(fault, False) for fault, marked in found.items()}
    return pa.concat_arrays(columns).take(positions), faults


def read_column(field: Field, cell: Cell) -> tuple[pa.Array, Faults]:
    """The values, null where the field has a fault, and the rows of each fault that occurs."""
    empty = nulls(cell.text)
    nothing = np.zeros(len(empty), bool)
    wrong = nothing if cell.wrong is None else cell.wrong
    absent = cell.absent if cell.absent is not None and field.spec.required else nothing
    missing = absent if field.may_be_null else empty & ~wrong
    if field.is_array:
        values, misshapen, inner = _read_arrays(field, cell, empty)
        malformed = wrong | misshapen
    else:
        values, inner = field.read(cell.text, standard=cell.standard), {}
        if field.code_pattern and not cell.untyped:
            values = null_unless(values, ~matches(cell.text, field.code_pattern))
        malformed = wrong | (nulls(values) & ~empty)
    own = {
        "absent": nothing if field.spec.attribute else absent,
        "missing": missing,
        "format": malformed,
        "value": outside_limits(field, values) & ~malformed,
    }
    faults = {field_fault(field, kind): rows for kind, rows in own.items() if rows.any()} | inner
    return (null_unless(values, ~any_fault(faults, len(empty))) if faults else values), faults


def any_fault(faults: Faults, length: int) -> Mask:
    return np.logical_or.reduce(list(faults.values())) if faults else np.zeros(length, bool)


def _read_arrays(field: Field, cell: Cell, empty: Mask) -> tuple[pa.Array, Mask, Faults]:
    type_, misshapen = field.column_type.arrow(), np.zeros(len(empty), bool)
    if cell.elements is None:
        return pa.nulls(len(empty), type_), misshapen, {}
    if isinstance(cell.elements, Cells):
        not_objects = cell.elements.faults[SHAPE]
        elements, faults = _read_objects(field.members, cell.elements)
        faults = {fault: rows & ~not_objects for fault, rows in faults.items()}
        misshapen = rows_with(not_objects, cell)
    else:
        assert field.item
        elements, faults = read_column(field.item, cell.elements)
    # Over all its elements, a field gives only the first of its reasons that applies.
    by_row: Faults = {}
    given: dict[str, Mask] = {}
    for fault, marked in faults.items():
        rows = rows_with(marked, cell)
        if fault.kind != "absent":
            earlier = given.setdefault(fault.subject, np.zeros(len(empty), bool))
            rows &= ~earlier
            earlier |= rows
        if rows.any():
            by_row[fault] = rows
    return pa.ListArray.from_arrays(cell.offsets, elements, type_, mask=pa.array(empty)), misshapen, by_row


def _read_objects(members: Sequence[Field], cells: Cells) -> tuple[pa.Array, Faults]:
    columns, faults = [], {}
    for member in members:
        values, found = read_field(member, cells.by_name)
        columns.append(values)
        faults.update(found)
    return pa.StructArray.from_arrays(columns, [member.column for member in members]), faults
