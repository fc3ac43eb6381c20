"""From the values as they were sent to those that are compared and stored."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from eventgate.fields import Field
from eventgate.support.arrays import list_offsets
from eventgate.support.secret import required_secret


def protected(fields: Sequence[Field], columns: Mapping[str, pa.Array], secret: str | None) -> dict[str, pa.Array]:
    """By column, without those that are dropped."""
    kept = (field for field in fields if field.spec.protect != "drop")
    return {field.column: _protected(field, columns[field.column], secret) for field in kept}


def hashed(field: Field, values: pa.Array, secret: str | None) -> pa.Array:
    assert secret
    return required_secret(secret).hash_each(field.canonical(values))


def _protected(field: Field, values: pa.Array, secret: str | None) -> pa.Array:
    if field.spec.protect:
        return hashed(field, values, secret)
    if not field.is_array or not field.protected:
        return values
    elements = values.flatten()
    if field.item:
        elements = _protected(field.item, elements, secret)
    else:
        members = protected(field.members, dict(zip(elements.type.names, elements.flatten(), strict=True)), secret)
        elements = pa.StructArray.from_arrays(list(members.values()), list(members))
    return pa.ListArray.from_arrays(list_offsets(values), elements, mask=values.is_null())
