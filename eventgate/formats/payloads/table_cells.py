"""Cells from typed columns: a Parquet file's, or a BigQuery table's.

A table and the JSON form of its rows both pass through `row_cells`, so a replay gives the verdicts that a run gave.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract, Form
from eventgate.contract.reasons import SHAPE, SYNTAX, UNKNOWN_KEY
from eventgate.fields import Field, places_of
from eventgate.formats.payloads.by_case import cells_by_case
from eventgate.formats.payloads.cells import Cell, Cells
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.json_cells import rows_with
from eventgate.formats.payloads.json_text import embedded_cell, objects
from eventgate.formats.payloads.key_trees import KeyTree, depth_first, key_tree, readers_of, tree_of
from eventgate.formats.payloads.typed_columns import Shape, json_lists, members, not_finite, plain_rows, to_json
from eventgate.support.arrays import Mask, list_offsets, mask, null_unless, nulls

_EMPTY = pa.array(["null", "[]"])


def table_cells(contract: Contract, table: pa.Table) -> Iterator[tuple[Mask, Contract, Cells]]:
    """Like `read_cells`, for a table whose columns are named as the fields are, or nested as their paths."""
    rows, shape = plain_rows(table)
    return cells_by_case(contract, rows, pa.nulls(len(rows), pa.string()), partial(row_cells, shape=shape))


def row_cells(contract: Contract, rows: pa.StructArray, shape: dict[str, Any]) -> Cells:
    """The cells of plain rows. One that is null or holds a NaN has no JSON form, and so is a syntax fault."""
    malformed = nulls(rows) | not_finite(rows, shape)
    rows = null_unless(rows, ~malformed)
    cells = Cells({}, {SYNTAX: malformed})
    unknown = _read_object(column_tree(contract.fields, shape), rows, shape, cells, isinstance(contract, Form))
    if contract.spec.unknown_fields == "keep":
        cells.extra = unknown
    elif unknown is not None:
        cells.faults[UNKNOWN_KEY] = ~nulls(unknown)
    return cells


def column_tree(fields: Sequence[Field], shape: dict[str, Any]) -> KeyTree:
    """The fields by the column that each reads. Those without a column of their own are left to their paths."""
    names = list(shape)
    places = [replace(place, other_paths=()) for place in places_of(fields)]
    nested = [place for place in places if len(place.path) > 1 and isinstance(shape.get(place.path[0]), dict)]
    positions = match_columns([place for place in places if place not in nested], names).positions
    direct = [([names[positions[place.name]]], place) for place in places if place.name in positions]
    # Where another field has taken the column by name, no column has the key that the path starts with.
    taken = {name for (name,), place in direct if not (place.is_document and place.path == (name,))}
    by_path = [
        ([place.path[0] + "\0" * (place.path[0] in taken), *place.path[1:]], place)
        for place in places
        if place.name not in positions
    ]
    return tree_of([*direct, *by_path])


def _read_object(tree: KeyTree, values: pa.Array, shape: Shape, cells: Cells, sparse: bool = False) -> pa.Array | None:
    """Adds the cells of the fields in `tree`, and gives the keys that none of them reads, as JSON.

    If the table is `sparse`, it has the columns of other cases too, and one that is empty is no key.
    """
    present = ~nulls(values)
    if not isinstance(shape, dict):
        _add_missing(tree, cells, absent=~present, wrong=present)
        return None
    unknown = {}
    for name, column in members(values).items():
        if (branch := tree.get(name)) is None:
            rest = to_json(column, shape[name])
            unknown[name] = null_unless(rest, present & ~mask(pc.is_in(rest, _EMPTY)) if sparse else present)
            continue
        for reader in readers_of(branch):
            if isinstance(reader, dict):
                rest = _read_object(reader, column, shape[name], cells, sparse)
            else:
                cells.by_name[reader.name], rest = _cell(reader, column, shape[name])
                cells.by_name[reader.name].absent = ~present
            if rest is not None and reader is branch:
                unknown[name] = rest
    missing = {name: branch for name, branch in tree.items() if name not in shape}
    _add_missing(missing, cells, absent=np.ones(len(values), bool), wrong=None)
    return objects(unknown) if unknown else None


def _add_missing(tree: KeyTree, cells: Cells, *, absent: Mask, wrong: Mask | None) -> None:
    for field in depth_first(tree):
        cells.by_name[field.name] = Cell(pa.nulls(len(absent), pa.string()), wrong, absent)


def _cell(field: Field, values: pa.Array, shape: Shape) -> tuple[Cell, pa.Array | None]:
    """The cell, and for an array of objects their unknown keys."""
    if field.is_document:
        text = values if shape == "string" else null_unless(to_json(values, shape), ~nulls(values))
        return embedded_cell(field, text)[0], None
    if field.is_array and isinstance(shape, list):
        return _array_cell(field, values, shape[0])
    if isinstance(shape, str) and (cell := _scalar_cell(field, values, shape)):
        return cell, None
    return Cell(pa.nulls(len(values), pa.string()), wrong=~nulls(values)), None


def _scalar_cell(field: Field, values: pa.Array, kind: str) -> Cell | None:
    standard = kind in field.standard_kinds
    if not standard and kind not in field.written_kinds:
        return None
    text = values.cast(pa.string())
    if kind == "decimal":  # a column pads its values to its own scale, which may be above the field's
        text = pc.if_else(pc.match_substring(text, "."), pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), "."), text)
    return Cell(text, standard=standard)


def _array_cell(field: Field, lists: pa.Array, shape: Shape) -> tuple[Cell, pa.Array | None]:
    cell = Cell(null_unless(pa.repeat("", len(lists)), mask(lists.is_valid())), offsets=list_offsets(lists))
    elements = lists.flatten()
    if field.item:
        cell.elements = _cell(field.item, elements, shape)[0]
        return cell, None
    misshapen = nulls(elements) if isinstance(shape, dict) else np.ones(len(elements), bool)
    cell.elements = Cells({}, {SHAPE: misshapen})
    unknown = _read_object(key_tree(field.members), elements, shape, cell.elements)
    if unknown is None:
        return cell, None
    return cell, null_unless(json_lists(lists, unknown.fill_null("{}")), rows_with(~nulls(unknown), cell))
