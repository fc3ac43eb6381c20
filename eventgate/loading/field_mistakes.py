"""The mistakes of fields, alone and among each other."""

from collections.abc import Sequence
from itertools import combinations, product

import msgspec

from eventgate.checking import constraints
from eventgate.contract.names import RESERVED_NAME, SAFE_NAME
from eventgate.contract.reasons import BUILT_IN_CODES
from eventgate.fields import FIELD_TYPES, Field
from eventgate.fields.base import Mistakes

_KEYS_OF_SOME_TYPES = frozenset().union(*(kind.keys for kind in FIELD_TYPES.values()))


def mistakes_among(
    fields: Sequence[Field], parent: str, common: Sequence[Field] = (), *, in_array: bool = False
) -> Mistakes:
    """`common` are fields of the same record that have been looked at already."""
    columns = {field.column.lower(): field for field in common}
    for index, field in enumerate(fields):
        key = f"{parent}.{field.name}"
        if not SAFE_NAME.fullmatch(field.column):
            yield f"{key}.column", "use at most 200 letters, digits and underscores, not starting with a digit"
        if RESERVED_NAME.match(field.column):
            yield key, f"the column name {field.column} is reserved; set another with `column`"
        if (other := columns.setdefault(field.column.lower(), field)) is not field:
            yield key, f"its column {field.column} collides with that of {other.name}; set `column` on one of them"
        for other in (*common, *fields[:index]) if field.path else ():
            if other.path and any(_clash(field, other, *places) for places in product(field.places, other.places)):
                yield key, f"its path overlaps that of {other.name}; read each value once, or the whole as type json"
        for one, other in combinations(field.places, 2):
            if _overlap(one, other) and not (field.is_document and one.path != other.path):
                yield f"{key}.path", "one of its paths repeats or lies inside another; remove it"
        if field.spec.path and any("" in place.path or len(place.path) > 8 for place in field.places):
            yield f"{key}.path", "write at most 8 keys joined by dots, such as customer.country"
        if field.spec.attribute and (field.spec.path or in_array):
            yield f"{key}.attribute", "an attribute has no place in the payload; remove `path` or move it to the top"
        if in_array and not field.spec.compare and field.spec.protect != "drop":
            yield f"{key}.compare", "an array is compared whole; set it on the array"
        yield from _field(field, key)


def _overlap(one: Field, other: Field) -> bool:
    return one.path[: len(other.path)] == other.path[: len(one.path)]


def _clash(field: Field, other: Field, here: Field, there: Field) -> bool:
    """A json field may hold what others read. With a list of paths, two plain fields may also read one value."""
    if not _overlap(here, there):
        return False
    if here.path != there.path:
        return not min(here, there, key=lambda place: len(place.path)).is_document
    plain = field.is_scalar and other.is_scalar
    return not ((field.other_paths or other.other_paths) and (plain or field.is_document or other.is_document))


def _field(field: Field, key: str) -> Mistakes:
    spec = field.spec
    for name in msgspec.to_builtins(spec):
        if name in _KEYS_OF_SOME_TYPES - field.keys:
            yield f"{key}.{name}", f"does not apply to type {field.type}; remove it or change the type"
    if spec.reason in BUILT_IN_CODES:
        yield f"{key}.reason", f"{spec.reason} is one of the gate's own reasons; choose another"
    yield from ((f"{key}.{name}", problem) for name, problem in field.mistakes())
    if field.is_array:
        if bool(field.item) == bool(field.members):
            yield key, "an array needs either `items` (plain values) or `fields` (objects)"
        if field.item and (field.item.is_array or field.item.may_be_null or field.item.spec.attribute):
            yield f"{key}.items", "BigQuery's arrays hold neither arrays nor nulls; use `fields`, or type json"
        yield from (
            _field(field.item, f"{key}.items")
            if field.item
            else mistakes_among(field.members, f"{key}.fields", in_array=True)
        )
    yield from ((f"{key}.{name}", problem) for name, problem in constraints.mistakes(field))
