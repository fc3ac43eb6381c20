"""Cells from JSON payloads by the strict parser. This is the definition that the native reader has to match."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from eventgate.contract.model import Contract
from eventgate.contract.reasons import SHAPE, SIZE, SYNTAX, UNKNOWN_KEY, Fault
from eventgate.fields import Field
from eventgate.fields.base import JsonKind
from eventgate.formats.payloads.cells import Cell, Cells
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.payloads.key_trees import KeyTree, key_tree, readers_of
from eventgate.support import strict_json
from eventgate.support.arrays import Mask
from eventgate.support.strict_json import Number


class _Absent:
    """The key is not there, or its parent is null."""


class _Misplaced:
    """The parent is not an object."""


_ABSENT, _MISPLACED = _Absent(), _Misplaced()


def json_cells(contract: Contract, payloads: Sequence[bytes]) -> Cells:
    values: list[Any] = list(map(read_payload, payloads))
    faults = {fault: np.zeros(len(values), bool) for fault in (SIZE, SYNTAX, SHAPE)}
    for row in [row for row, value in enumerate(values) if type(value) is not dict]:
        faults[values[row] if type(values[row]) is Fault else SHAPE][row] = True
        values[row] = {}
    cells = object_cells(contract.fields, values)
    if contract.spec.unknown_fields == "keep":
        tree, extra = key_tree(contract.fields), [None] * len(values)
        for row in np.flatnonzero(cells.faults.pop(UNKNOWN_KEY)).tolist():
            extra[row] = strict_json.dumps(unknown_part(tree, values[row]))  # type: ignore[call-overload]
        cells.extra = pa.array(extra, pa.string())
    cells.faults |= faults
    return cells


def json_texts(field: Field, payloads: Sequence[bytes]) -> list[str | None]:
    """The text at one of a field's places, for a few payloads at a time."""
    values, writers = list(map(read_payload, payloads)), _writers(field)
    for key in field.path:
        values = [value.get(key) if type(value) is dict else None for value in values]
    return [write(value) if (write := writers.get(type(value))) else None for value in values]


def object_cells(fields: Sequence[Field], objects: list[dict[str, Any]]) -> Cells:
    """The cells of parsed objects. UNKNOWN_KEY marks those with a key that no field reads, at any depth."""
    cells = Cells({})
    cells.faults[UNKNOWN_KEY] = _descend(key_tree(fields), objects, cells)
    return cells


def _descend(tree: KeyTree, nodes: list[Any], cells: Cells) -> Mask:
    """Adds the cells, and gives the nodes that have an unknown key."""
    known = tree.keys()
    unknown = np.array([type(node) is dict and not node.keys() <= known for node in nodes], bool)
    for key, branch in tree.items():
        values = [
            node.get(key, _ABSENT) if type(node) is dict else _ABSENT if node is None or node is _ABSENT else _MISPLACED
            for node in nodes
        ]
        below = [_read(reader, values, cells) for reader in readers_of(branch)]
        if not isinstance(branch, tuple):
            unknown |= below[0]
    return unknown


def _read(reader: Field | KeyTree, values: list[Any], cells: Cells) -> Mask:
    if isinstance(reader, dict):
        return _descend(reader, values, cells)
    cell = cells.by_name[reader.name] = value_cell(reader, values)
    if isinstance(cell.elements, Cells):
        return rows_with(cell.elements.faults.pop(UNKNOWN_KEY), cell)
    return np.zeros(len(values), bool)


def value_cell(field: Field, values: list[Any]) -> Cell:
    """The cell of parsed JSON values."""
    writers = _writers(field)
    kinds = set(map(type, values))
    if kinds <= {str, type(None)} and writers.get(str) is str:
        return Cell(pa.array(values, pa.string()))
    text = [write(value) if (write := writers.get(type(value))) else None for value in values]
    cell = Cell(pa.array(text, pa.string()))
    if wrong := kinds - writers.keys() - {type(None), _Absent}:
        cell.wrong = np.array([type(value) in wrong for value in values], bool)
    if _Absent in kinds:
        cell.absent = np.array([value is _ABSENT for value in values], bool)
    if field.is_array:
        _add_elements(field, [value if type(value) is list else [] for value in values], cell)
    return cell


def _add_elements(field: Field, lists: list[list[Any]], cell: Cell) -> None:
    cell.offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    elements = list(chain.from_iterable(lists))
    if field.item:
        cell.elements = value_cell(field.item, elements)
        return
    misshapen = np.array([type(element) is not dict for element in elements], bool)
    cell.elements = object_cells(field.members, [element if type(element) is dict else {} for element in elements])
    cell.elements.faults[SHAPE] = misshapen


def rows_with(elements: Mask, cell: Cell) -> Mask:
    """The rows of an array cell that have at least one of the marked elements."""
    assert cell.offsets is not None
    return np.diff(np.concatenate([[0], np.cumsum(elements)])[cell.offsets]) > 0


def _writers(field: Field) -> dict[type, Callable[[Any], str]]:
    """For each JSON type that the field takes, how to get its text."""
    if field.is_document:
        return dict.fromkeys((str, int, Number, bool, list, dict), strict_json.dumps)
    writers: dict[JsonKind, tuple[type, Callable[[Any], str]]] = {
        "string": (str, str),
        "integer": (int, str),
        "fraction": (Number, lambda number: _digits(field, number).replace(".", field.spec.decimal_separator)),
        "boolean": (bool, lambda value: "true" if value else "false"),
        "array": (list, lambda _: ""),
    }
    return dict(writers[kind] for kind in field.json_kinds)


def _digits(field: Field, number: Number) -> str:
    text = strict_json.number_text(number)
    return strict_json.scale_free(text) if not field.keeps_exponent and "e" in text.lower() else text


def unknown_part(tree: KeyTree, node: Any) -> dict[str, Any]:
    """The keys of an object that no field reads, in their places. An array keeps one object for each element."""
    rest = {}
    for key, value in node.items() if type(node) is dict else ():
        branch = tree.get(key)
        if branch is None:
            rest[key] = value
        elif isinstance(branch, dict):
            if inner := unknown_part(branch, value):
                rest[key] = inner
        elif isinstance(branch, Field) and branch.members and type(value) is list:
            members = key_tree(branch.members)
            if any(parts := [unknown_part(members, element) for element in value]):
                rest[key] = parts
    return rest
