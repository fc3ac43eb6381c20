"""The columns in which values are carried and stored.

A record has only one case, so fields of several cases that have one name and type share a column. A column for each
would be null in nearly every row, and with twenty cases those nulls take longer to write than the values.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from eventgate.contract.cases import Case
from eventgate.fields import Field
from eventgate.support.column_types import ColumnType


class Slot(NamedTuple):
    column: str
    column_type: ColumnType
    holds: str
    """With the type, what makes it the same slot in another version."""


CASE_NAME = "the name of the case"
"""What the slot holds that says which case judged the record. It is null for a record of no case."""


class Slots(NamedTuple):
    all: tuple[Slot, ...]
    of_field: Mapping[str, Slot]
    """By the field's column in `events`."""
    of_case_name: Slot | None


def make_slots(common: Sequence[Field], cases: Iterable[Case]) -> Slots:
    of_field = {field.column: Slot(field.column, field.column_type, field.column.lower()) for field in common}
    slots = {(slot.holds, slot.column_type): slot for slot in of_field.values()}
    taken = {column.lower() for column in of_field}

    def shared(column: str, type_: ColumnType, holds: str) -> Slot:
        if (holds, type_) not in slots:
            free, number = column, 1
            while free.lower() in taken:
                free = f"{column}_{(number := number + 1)}"
            taken.add(free.lower())
            slots[holds, type_] = Slot(free, type_, holds)
        return slots[holds, type_]

    case_name = None
    for case in cases:
        case_name = shared("_variant", ColumnType("string"), CASE_NAME)
        for field, qualified in zip(case.fields, case.qualified, strict=True):
            holds = f"{field.column.lower()} of a case"
            of_field[qualified.column] = shared(f"case__{field.column}", field.column_type, holds)
    return Slots(tuple(slots.values()), of_field, case_name)
