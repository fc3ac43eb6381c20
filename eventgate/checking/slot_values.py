"""Typed values on their way into a contract's slots, and out of them again as its fields."""

import functools
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.cases import Case
from eventgate.contract.model import Contract
from eventgate.fields import Field
from eventgate.support.arrays import flat, mask, null_unless


@functools.lru_cache(maxsize=32)
def slots_type(contract: Contract) -> pa.StructType:
    return pa.struct([(slot.column, slot.column_type.arrow()) for slot in contract.slots.all])


def into_slots(contract: Contract, case: Case | None, columns: Mapping[str, pa.Array]) -> pa.StructArray:
    """`columns` are those of the common fields and of the case's, under their plain names."""
    slots, count = contract.slots, len(next(iter(columns.values())))
    filled = {field.column: columns[field.column] for field in contract.common}
    if case and slots.of_case_name:
        filled[slots.of_case_name.column] = pa.repeat(case.name, count)
        for field, qualified in zip(case.fields, case.qualified, strict=True):
            filled[slots.of_field[qualified.column].column] = columns[field.column]
    type_ = slots_type(contract)
    empty = functools.cache(functools.partial(pa.nulls, count))
    values = [filled[slot.name] if slot.name in filled else empty(slot.type) for slot in type_]
    return pa.StructArray.from_arrays(values, type_.names)


def field_column(contract: Contract, field: Field, slots: pa.Table) -> pa.Array:
    """The values of one of `contract.stored.fields`, from a table that has a column for each slot."""
    values, case = flat(slots[contract.slots.of_field[field.column].column]), contract.case_of(field)
    if not case or not contract.slots.of_case_name:
        return values
    return null_unless(values, mask(pc.equal(slots[contract.slots.of_case_name.column], case.name)))


def field_columns(contract: Contract, slots: pa.Table) -> pa.Table:
    """The table with a column for each field in place of the slots, as in the view `events`."""
    if not contract.cases:
        return slots
    others = slots.drop_columns([slot.column for slot in contract.slots.all])
    fields = contract.stored.fields
    columns = [field_column(contract, field, slots) for field in fields]
    return pa.table([*columns, *others.columns], [*(field.column for field in fields), *others.column_names])


def slots_of(checked: pa.Table) -> pa.Table:
    """The `values` of checked records, as a table."""
    return pa.Table.from_struct_array(flat(checked["values"]))


def own_values(contract: Contract, slots: Mapping[str, Any]) -> tuple[Contract, dict[str, Any]]:
    """From the slots of one record: its form among `contract.stored.forms`, and its values by plain column."""
    contract = contract.stored
    named = contract.slots.of_case_name
    form = contract.forms[slots[named.column] if named else None]
    fields = zip(form.fields, contract.fields_of(form), strict=True)
    return form, {plain.column: slots[contract.slots.of_field[field.column].column] for plain, field in fields}
