"""Whether a value that one field protects would be stored as it was sent by another."""

from collections.abc import Iterator, Sequence

from eventgate.contract.model import Contract
from eventgate.fields import Field


def exposing(protecting: Sequence[Field], others: Sequence[Field]) -> Iterator[tuple[Field, Field]]:
    """Pairs of a protected field, and one of `others` that stores its value, or an object around it."""
    for field in (field for field in protecting if field.protected):
        for other in (other for other in others if not other.spec.protect and reaches(other, field)):
            if field.members and other.members and not field.spec.protect:
                yield from exposing(field.members, other.members)
            elif not (other.item and other.item.spec.protect):
                yield field, other


def reaches(other: Field, field: Field) -> bool:
    """Whether `other` is the field, by its name or its column, or reads its place or an object around it."""
    if other.name == field.name or other.column.lower() == field.column.lower():
        return True
    if not (other.path and field.path):
        return other.spec.attribute == field.spec.attribute
    return any(there.path[: len(here.path)] == here.path for here in other.places for there in field.places)


def lost_protection(old: Contract, new: Contract) -> str | None:
    """The name of a field that `old` protects and `new` does not."""
    for name, form in old.forms.items():
        values = {case.value: case.name for case in new.cases}
        rivals = [new.forms[values.get(form.case.value)]] if name and form.case else new.forms.values()
        for rival in rivals:
            for field, _ in exposing(form.fields, rival.fields):
                return field.label
    return None
