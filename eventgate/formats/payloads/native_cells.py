"""Cells from JSON payloads by the native reader: the same as `json_cells` gives, without a Python object for each."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from eventgate.contract.model import Contract
from eventgate.contract.reasons import MAX_DEPTH, SHAPE, SIZE, SYNTAX, UNKNOWN_KEY
from eventgate.contract.spec import CONTRACTS_CACHED
from eventgate.fields import Field
from eventgate.formats.payloads.cells import Cell, Cells
from eventgate.formats.payloads.key_trees import Branch, KeyTree, depth_first, key_tree, tree_of
from eventgate.support import native

# The numbers of `Shape` and `Lack` in reader/src/cells.rs.
_SHAPES = {SYNTAX: 1, SIZE: 2, SHAPE: 3, UNKNOWN_KEY: 4}
_ABSENT, _WRONG_KIND = 1, 2


def native_cells(contract: Contract, payloads: pa.Array) -> Cells:
    keep = contract.spec.unknown_fields == "keep"
    (shapes, read), extra = _reader(contract.fields).read(payloads, keep)
    faults = {fault: shapes.to_numpy() == number for fault, number in _SHAPES.items()}
    if extra is None:
        return Cells(_cells(contract.fields, read), faults)
    del faults[UNKNOWN_KEY]
    return Cells(_cells(contract.fields, read), faults, extra.view(pa.string()))


def native_texts(field: Field, payloads: Sequence[bytes]) -> list[str | None]:
    """The text at one of a field's places, for a few payloads at a time."""
    return _place_reader(field).texts(payloads)[0]


@functools.lru_cache(maxsize=64)
def _place_reader(place: Field) -> "native.reader.Reader":
    return native.reader.Reader(_keys(tree_of([(place.path, place)])), MAX_DEPTH)


@functools.lru_cache(maxsize=CONTRACTS_CACHED)
def _reader(fields: tuple[Field, ...]) -> "native.reader.Reader":
    return native.reader.Reader(_keys(key_tree(fields)), MAX_DEPTH)


def _keys(tree: KeyTree) -> "native.reader.Keys":
    return {key: _plan(branch) for key, branch in tree.items()}


def _plan(branch: Branch) -> "native.reader.Plan":
    if isinstance(branch, tuple):
        return list(map(_plan, branch))
    return _keys(branch) if isinstance(branch, dict) else _field_plan(branch)


def _field_plan(field: Field) -> "native.reader.FieldPlan":
    elements = _plan(field.item) if field.item else _keys(key_tree(field.members)) if field.members else None
    kinds = [*sorted(field.json_kinds), *["exponent"] * field.keeps_exponent]
    return kinds, field.is_document, field.spec.decimal_separator, elements


def _cells(fields: Sequence[Field], read: list["native.reader.ReadCell"]) -> dict[str, Cell]:
    return {field.name: _cell(field, one) for field, one in zip(depth_first(key_tree(fields)), read, strict=True)}


def _cell(field: Field, read: "native.reader.ReadCell") -> Cell:
    text, lacks, array = read
    cell = Cell(text.view(pa.string()))
    if text.null_count:
        cell.absent, cell.wrong = lacks.to_numpy() == _ABSENT, lacks.to_numpy() == _WRONG_KIND
    if array:
        offsets, (shapes, elements) = array
        cell.offsets = offsets.to_numpy()
        if field.item:
            cell.elements = _cell(field.item, elements[0])
        else:
            cell.elements = Cells(_cells(field.members, elements), {SHAPE: shapes.to_numpy() == _SHAPES[SHAPE]})
    return cell
