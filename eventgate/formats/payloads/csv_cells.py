"""Cells from CSV rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract, Form
from eventgate.contract.reasons import UNKNOWN_KEY
from eventgate.fields import Field, places_of
from eventgate.formats.payloads.cells import Cell, Cells
from eventgate.formats.payloads.column_names import distinct_names, match_columns
from eventgate.formats.payloads.csv_text import split_rows
from eventgate.formats.payloads.json_text import embedded_cell, objects, quoted
from eventgate.support.arrays import mask, null_unless, nulls


def csv_cells(contract: Contract, payloads: pa.Array, settings: Mapping[str, Any]) -> Cells:
    """`null_values` comes from the contract and not from the file, so that a replay can correct it."""
    columns, faults = split_rows(payloads, settings, contract.spec.files)
    count, header, null_values = len(payloads), settings["header"], contract.spec.files.nulls
    malformed = nulls(columns[0])
    positions, names = match_columns(contract.fields, header).positions, distinct_names(header)
    cells, unknown = Cells({}, faults), {}
    for field in places_of(contract.fields):
        if (position := positions.get(field.name)) is None:
            cells.by_name[field.name] = Cell(pa.nulls(count, pa.string()), absent=np.ones(count, bool))
            continue
        cell = cells.by_name[field.name] = text_cell(field, columns[position], null_values)
        if not field.is_scalar:
            cells.by_name[field.name], rows, rest = embedded_cell(field, cell.text)
            if rows.any():
                unknown[names[position]] = rest
    for position in sorted(set(range(len(header))) - set(positions.values())):
        if header[position].strip():
            values = quoted(_without(columns[position], null_values))
            if not isinstance(contract, Form):  # there, a row cannot leave out the columns of other cases
                values = values.fill_null("null")
        else:  # a delimiter at the end of every line makes a column with neither a name nor values
            values = quoted(_without(columns[position], [""]))
        unknown[names[position]] = null_unless(values, ~malformed)
    if unknown and contract.spec.unknown_fields == "keep":
        cells.extra = objects(unknown)
    elif unknown:
        cells.faults[UNKNOWN_KEY] = np.logical_or.reduce([~nulls(values) for values in unknown.values()])
    return cells


def text_cell(field: Field, text: pa.Array, null_values: list[str]) -> Cell:
    return Cell(_without(text, null_values if field.is_text else [*null_values, ""]), untyped=True)


def _without(text: pa.Array, null_values: list[str]) -> pa.Array:
    if set(null_values) == {""}:
        return null_unless(text, ~mask(pc.equal(pc.binary_length(text), 0)))
    return null_unless(text, ~mask(pc.is_in(text, pa.array(null_values, pa.string()))))
