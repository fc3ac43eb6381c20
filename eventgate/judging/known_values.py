"""What a stored row knows of its record, to compare rows that different versions of a contract wrote.

Its columns are put back at their paths, among the unknown keys of `_extra`.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Any

import pyarrow as pa

from eventgate.fields import Field
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.json_cells import value_cell
from eventgate.support import strict_json

KnownValues = dict[Any, Any]


@dataclass(frozen=True)
class _Typed:
    field: Field
    value: Any


class _Mark(Enum):
    MATCHED = "the fingerprint has shown it to be equal"
    EMPTY = "BigQuery stores an absent array as an empty one"


def known_values(
    fields: Iterable[Field], columns: Mapping[str, Any], extra: str | None, *, matched: bool = False
) -> KnownValues:
    """With `matched`, the fields that enter the fingerprint equal anything."""
    return _placed(fields, columns, strict_json.loads(extra.encode()) if extra else {}, matched)


def _placed(fields: Iterable[Field], columns: Mapping[str, Any], known: KnownValues, matched: bool) -> KnownValues:
    held = [field for field in fields if columns[field.column] is not None]
    # What a json field holds is known from that, whichever of its paths another field has read.
    whole = {field.path for field in held if field.is_document and not field.other_paths}
    for field in held:
        if not any(place.path[:length] in whole for place in field.places for length in range(len(place.path))):
            value = columns[field.column]
            node, (*parents, key) = known, _place_of(field)
            for parent in parents:
                if not isinstance(node.get(parent), dict):
                    node[parent] = {}
                node = node[parent]
            node[key] = _leaf(field, value, node.get(key), matched and field.spec.compare)
    return known


def _place_of(field: Field) -> tuple[Any, ...]:
    return field.path or (("attribute", field.spec.attribute),)


def _leaf(field: Field, value: Any, unknown: Any, matched: bool) -> Any:
    if value == []:
        return _Mark.EMPTY
    if field.members:
        others = unknown if isinstance(unknown, list) and len(unknown) == len(value) else [{} for _ in value]
        return [_placed(field.members, one, other, matched) for one, other in zip(value, others, strict=True)]
    if matched:
        return _Mark.MATCHED
    if field.item:
        return [_leaf(field.item, one, None, False) for one in value]
    return strict_json.loads(value.encode()) if field.is_document else _Typed(field, value)


def agree(fields: Iterable[Field], one: KnownValues, other: KnownValues, *, as_table: bool = False) -> bool:
    """Whether the compared ones of these fields are equal in both. With `as_table`, `other` may be a file's row."""
    compared = (field for field in fields if field.spec.compare)
    return all(_same(field, _at(field, one, False), _at(field, other, as_table)) for field in compared)


def _at(field: Field, known: Any, as_table: bool) -> Any:
    return next((node for place in field.places if (node := _at_place(place, known, as_table)) is not None), None)


def _at_place(field: Field, known: Any, as_table: bool) -> Any:
    node = known
    for key in _place_of(field):
        node = node.get(key) if isinstance(node, dict) else node if node is _Mark.MATCHED else None
    if node is None and as_table:
        names = [name for name in known if isinstance(name, str)]
        if (position := match_columns([field], names).positions.get(field.name)) is not None:
            node = known[names[position]]
    if as_table and isinstance(node, str) and not field.is_scalar:  # such a cell holds JSON
        with suppress(ValueError):
            return strict_json.loads(node.encode())
    return node


def _same(field: Field | None, one: Any, other: Any) -> bool:
    """Without a field, they are parts of free JSON."""
    pair = (one, other)
    if _Mark.MATCHED in pair:
        return True
    if _Mark.EMPTY in pair:
        return all(value in (None, [], _Mark.EMPTY) for value in pair)
    if isinstance(one, list) and isinstance(other, list):
        if len(one) != len(other):
            return False
        if field and field.members:
            return all(agree(field.members, *elements) for elements in zip(one, other, strict=True))
        return all(_same(field and field.item, *elements) for elements in zip(one, other, strict=True))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(None, one[key], other[key]) for key in one)
    if any(value is None or isinstance(value, list | dict) for value in pair):
        return one is other
    # Text that was stored is read as the new number or time. A stored number is only its standard text: 7 is not 007.
    readers = [value.field for value in pair if isinstance(value, _Typed)]
    readers.sort(key=lambda reader: reader != field)
    if reader := next(iter(readers), field if field and field.is_scalar else None):
        first, second = (_canonical(reader, value) for value in pair)
        return first is not None and first == second
    return strict_json.dumps(one, canonical=True) == strict_json.dumps(other, canonical=True)


def _canonical(reader: Field, value: Any) -> str | None:
    """None if the reader cannot take the value."""
    if isinstance(value, str):
        values = reader.read(pa.array([value]))
    elif not isinstance(value, _Typed):
        values = reader.read(value_cell(reader, [value]).text)
    elif value.field.column_type == reader.column_type:
        values = pa.array([value.value], reader.column_type.arrow())
    elif value.field.is_text:
        values = reader.read(pa.array([value.value]))
    else:
        text = _canonical(value.field, value) if reader.can_compare_with(value.field) else None
        values = reader.read(pa.array([text], pa.string()), standard=True)
    return reader.canonical(values)[0].as_py()
