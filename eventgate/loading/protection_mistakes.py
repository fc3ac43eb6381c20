"""The mistakes of `secret` and `protect`."""

import re

from eventgate.contract.model import Contract
from eventgate.contract.protection import exposing
from eventgate.fields import Field
from eventgate.fields.base import Mistakes

_REFERENCE = re.compile(
    r"env:[A-Za-z_]\w*|file:[^\0]+|sm://projects/[^/]+/(locations/[^/]+/)?secrets/[\w-]+/versions/[0-9]+", re.ASCII
)
_NEED_VALUE = ("event_time", "totals.sum", "variants.by", "entity.order_by")


def protection_mistakes(contract: Contract, references: dict[str, list[str]]) -> Mistakes:
    """`references` are the keys that name fields, with those names."""
    spec = contract.spec
    if spec.secret and not _REFERENCE.fullmatch(spec.secret):  # it is not quoted, since it may be the secret itself
        yield "secret", "say where it is: env:NAME, file:PATH or sm://projects/P/secrets/S/versions/NUMBER"
    for form in contract.forms.values():
        parent = f"{form.case.key}.fields" if form.case else "fields"
        for field in form.case.fields if form.case else form.fields:
            yield from _of_field(field, f"{parent}.{field.name}", has_secret=bool(spec.secret))
        for field, other in exposing(form.fields, form.fields):
            yield parent, f"{other.name} would store the value of {field.name}; protect it too, or read less with it"
    for key, names in references.items():
        for field in map(contract.field, names):
            if field.spec.protect and key in _NEED_VALUE:
                yield key, f"{field.name} is protected, and this needs its value; remove `protect`, or use another"
            if field.spec.protect == "drop":
                yield key, f"{field.name} is dropped, and this needs its column; use `protect: hash`"


def _of_field(field: Field, key: str, *, has_secret: bool) -> Mistakes:
    if field.spec.protect and not has_secret:
        yield f"{key}.protect", "needs a `secret` at the top of the contract, such as env:EVENTGATE_SECRET"
    if field.is_array and field.spec.protect == "hash":
        yield f"{key}.protect", "an array is not hashed whole; put this on its `items`, or on some of its `fields`"
    parts = (field.item,) if field.item else field.members
    if parts and not field.spec.protect and all(part.spec.protect == "drop" for part in parts):
        yield key, "nothing would be left of its elements; put `protect: drop` on the array"
    for part in parts:
        yield from _of_field(part, f"{key}.items" if field.item else f"{key}.fields.{part.name}", has_secret=has_secret)
