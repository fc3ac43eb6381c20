"""Cells from the JSON text of decoded records: the JSON reader's, with what the schema adds to them."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract, Form
from eventgate.contract.reasons import UNKNOWN_KEY
from eventgate.contract.spec import CONTRACTS_CACHED
from eventgate.fields import Field, places_of
from eventgate.fields.plain import StringField
from eventgate.formats.payloads.binary.layout import Layout
from eventgate.formats.payloads.by_case import Read
from eventgate.formats.payloads.cells import Cell, Cells
from eventgate.formats.payloads.key_trees import Branch, key_tree
from eventgate.support import strict_json
from eventgate.support.arrays import matches, nulls, patch


@dataclass(frozen=True, eq=False)
class _Retyped(Contract):
    """For the JSON reader alone. A typed value is decoded as text, so the field that takes it reads text here."""

    places: tuple[Field, ...] = ()

    @functools.cached_property
    def fields(self) -> tuple[Field, ...]:
        return self.places


def decoded_cells(contract: Contract, texts: pa.Array, *, layout: Layout, read_json: Read) -> Cells:
    cells = read_json(_retyped(contract, layout), texts)
    _apply(contract.fields, layout, cells)
    if isinstance(contract, Form):
        # One schema serves all cases, so a record has the fields of the others too, unset.
        assert cells.extra is not None
        tree = key_tree(contract.fields)

        def what_is_set(extra: str) -> str | None:
            left = _without_unset(tree, layout, strict_json.loads(extra.encode()))
            return strict_json.dumps(left) if left else None

        cells.extra = patch(cells.extra, ~nulls(cells.extra), cells.extra, what_is_set)
        if contract.spec.unknown_fields != "keep":
            cells.faults[UNKNOWN_KEY], cells.extra = ~nulls(cells.extra), None
    return cells


@functools.lru_cache(maxsize=CONTRACTS_CACHED)
def _retyped(contract: Contract, layout: Layout) -> Contract:
    spec = contract.spec
    spec = msgspec.structs.replace(spec, unknown_fields="keep") if isinstance(contract, Form) else spec
    return _Retyped(spec, contract.text, contract.origin, contract.includes, tuple(_as_text(contract.fields, layout)))


def _as_text(fields: Sequence[Field], layout: Layout) -> Iterator[Field]:
    def retyped(field: Field, here: Layout) -> Field:
        if here.kind in field.standard_kinds:
            return StringField(field.name, field.column, field.path, field.label, field.spec)
        item = field.item and retyped(field.item, here)
        return replace(field, other_paths=(), item=item, members=tuple(_as_text(field.members, here)))

    return (retyped(place, layout.at(place.path)) for place in places_of(fields))


def _apply(fields: Sequence[Field], layout: Layout, cells: Cells) -> None:
    for place in places_of(fields):
        cell, here = cells.by_name[place.name], layout.at(place.path)
        if here.optional and place.spec.nullable and cell.absent is not None:
            cell.absent = np.zeros_like(cell.absent)  # Protobuf's only null is to leave a field out
        if isinstance(cell.elements, Cells):
            _apply(place.members, here, cell.elements)
        elif here.kind in (place.item or place).standard_kinds:
            _as_standard(cell.elements or cell, here)


def _as_standard(cell: Cell, layout: Layout) -> None:
    cell.standard = True
    if layout.kind == "decimal":  # a schema pads values to its own scale, which may be above the field's
        trimmed = pc.ascii_rtrim(pc.ascii_rtrim(cell.text, "0"), ".")
        cell.text = pc.if_else(matches(cell.text, r"[+-]?[0-9]+\.[0-9]+"), trimmed, cell.text)


def _without_unset(branch: Branch, layout: Layout, unknown: Any) -> Any:
    """`unknown` holds the keys that no field reads, in their places, as `unknown_part` gives them."""
    if isinstance(branch, Field):
        elements = [_without_unset(key_tree(branch.members), layout, element) for element in unknown]
        return elements if any(elements) else None
    assert isinstance(branch, dict)
    left = {}
    for key, value in unknown.items():
        if key in branch:
            if inner := _without_unset(branch[key], layout.at([key]), value):
                left[key] = inner
        elif key not in layout.members or not layout.members[key].is_unset(_plain(value)):
            left[key] = value
    return left


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return float(value) if isinstance(value, strict_json.Number) else value
