"""The values that an erasure request is about, and whether a field holds one. No query is ever given them."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import check
from eventgate.checking.protected_values import hashed
from eventgate.checking.slot_values import field_column, slots_of
from eventgate.fields import Field
from eventgate.fields.hashed import HashField
from eventgate.store import Catalog
from eventgate.support.arrays import Mask, flat, mask, nulls
from eventgate.support.errors import InvalidInput
from eventgate_ops.resolve.field_history import Declared, FieldHistory, marks
from eventgate_ops.resolve.text_search import TextSearch


class Subjects:
    """The wanted values of one field in one version. It may be an array of plain values, or `array.member`."""

    def __init__(self, catalog: Catalog, values: Sequence[str], declared: Declared, member: Field | None) -> None:
        self.contract, self.field = declared.contract, declared.field
        self._member, self._secret = member and member.column, catalog.secret().reference
        leaf = self._leaf(self.field)
        assert leaf
        self._sent, self._texts = leaf, pa.array(sorted(set(values)), pa.string())
        if leaf.spec.trim:
            self._texts = pc.utf8_trim_whitespace(self._texts)
        if leaf.spec.case:
            self._texts = (pc.utf8_upper if leaf.spec.case == "upper" else pc.utf8_lower)(self._texts)
        wanted = {*values, *filter(None, self._texts.to_pylist())}
        self.in_bytes = TextSearch(catalog, wanted, any_case=bool(leaf.spec.case)).finds

    def _leaf(self, field: Field) -> Field | None:
        if self._member or field.members:
            field = next((one for one in field.members if one.column == self._member), field)
        return None if field.members else field.item or field

    def in_column(self, field: Field, column: pa.Array | pa.ChunkedArray) -> Mask:
        """The rows that hold a wanted value, in a typed column of the field as some version had it."""
        found, leaf = np.zeros(len(column), bool), self._leaf(field)
        if leaf is None or not len(column):
            return found
        for member, rows, values in plain_values(field, column):
            if member in (None, self._member):
                if leaf.is_document:
                    found[rows[self.in_bytes(values)]] = True
                else:
                    found[rows[mask(pc.is_in(leaf.canonical(values), self._canonical(leaf).drop_null()))]] = True
        return found

    def _canonical(self, leaf: Field) -> pa.Array:
        """The wanted values, as this field would spell them."""
        sent = self._sent if isinstance(leaf, HashField) else leaf
        texts = pa.array(map(json.dumps, self._texts.to_pylist())) if sent.is_document else self._texts
        wanted = pa.concat_arrays([sent.parse(texts, standard=standard) for standard in (True, False)])
        return hashed(sent, wanted, self._secret) if isinstance(leaf, HashField) else leaf.canonical(wanted)


class PlainValues(NamedTuple):
    member: str | None
    rows: np.ndarray
    """The row that each value is from."""
    values: pa.Array


def plain_values(field: Field, column: pa.Array | pa.ChunkedArray) -> Iterator[PlainValues]:
    """A column taken out of its arrays: once, or for each member."""

    def within(member: str | None, rows: np.ndarray, values: pa.Array) -> Iterator[PlainValues]:
        if pa.types.is_struct(values.type):
            for name, inner in zip(values.type.names, values.flatten(), strict=True):
                yield from within(member or name, rows, inner)
        elif pa.types.is_nested(values.type):
            lengths = pc.list_value_length(values).fill_null(0).to_numpy()
            yield from within(member, np.repeat(rows, lengths), values.flatten())
        else:
            yield PlainValues(member, rows, values)

    return within(None, np.arange(len(column)), flat(column).cast(field.column_type.arrow()))


def in_fields(subjects: Sequence[Subjects], records: pa.Table) -> tuple[Mask, Mask]:
    """The records whose field holds a wanted value, and those in which no column's latest version can read it."""
    checked = {contract: check(contract, records).sort_by("line") for contract in {one.contract for one in subjects}}
    found, unread = np.zeros(len(records), bool), dict[str, Mask]()
    for one in subjects:
        values = field_column(one.contract, one.field, slots_of(checked[one.contract]))
        found |= one.in_column(one.field, values)
        unread.setdefault(one.field.column.lower(), nulls(values))
    return found, np.logical_and.reduce(list(unread.values()))


def subjects_of(catalog: Catalog, history: FieldHistory, name: str, values: Sequence[str]) -> list[Subjects]:
    """The field in each way that a version has read it. A plain name stands for that field in every case."""
    named = [(one, member) for one in history.fields for member in _named(one, name)]
    if not named:
        names = ", ".join(field.name for field in catalog.contract.fields)
        raise InvalidInput(f"--field {name} is not in the contract; give one of {names}")
    if named[0][0].field.members and not named[0][1]:
        raise InvalidInput(f"--field {name} is an array of objects; name one of its fields, as {name}.NAME")
    columns = history.columns(one.column for one, _ in named)
    related = [one for one in history.fields if one.column in columns]
    members = _member_columns([member for _, member in named if member], related)
    readings: dict[tuple[object, ...], Subjects] = {}
    for one in related:
        wanted = [member for member in one.field.members if member.column in members]
        for member in wanted if one.field.members else [None]:
            reading = one.column, one.plain.name, repr(one.field.spec), member and member.column
            if reading not in readings:
                readings[reading] = Subjects(catalog, values, one, member)
    return list(readings.values())


def _named(declared: Declared, name: str) -> Iterator[Field | None]:
    """The member that the name stands for, or None for the field itself."""
    field, plain = declared.field, declared.plain
    if name in (field.name, field.column, plain.name, plain.column):
        yield None
    for member in field.members:
        spellings = [f"{one.name}.{member.name}" for one in (field, plain)]
        if name in (*spellings, member.label, f"{plain.column}.{member.column}"):
            yield member


def _member_columns(members: list[Field], arrays: list[Declared]) -> set[str]:
    """The columns that these members have had, in any version of their array."""
    others = [member for array in arrays for member in array.field.members]
    for _ in arrays:  # each version can add a step
        known, columns = set().union(*map(marks, members)), {member.column for member in members}
        members = [other for other in others if other.column in columns or marks(other) & known]
    return {member.column for member in members}
