"""The mistakes of `variants`."""

import pyarrow as pa

from eventgate.checking import constraints
from eventgate.contract.cases import Case
from eventgate.contract.model import Contract
from eventgate.contract.names import RESERVED_NAME, SAFE_NAME, STORE_RELATIONS
from eventgate.contract.reasons import UNKNOWN_VARIANT, catalogue
from eventgate.fields import Field
from eventgate.fields.base import Mistakes
from eventgate.loading.field_mistakes import mistakes_among

MAX_COLUMNS = 9_900
"""With the gate's own, within BigQuery's 10,000 for a table or a view."""


def variant_mistakes(contract: Contract) -> Mistakes:
    if not (by := contract.by):
        return
    if not by.is_text:
        yield "variants.by", f"{by.name} is of type {by.type}; use a field of type string"
    if not by.spec.compare:
        yield "variants.by", f"{by.name} has compare: false; remove that, since a record's type is always compared"
    if by.sensitive:
        yield "variants.by", f"{by.name} is sensitive, and its values would be in reasons and views; use another field"
    views, names = dict.fromkeys(STORE_RELATIONS, "one of the store's own"), dict[str, Case]()
    columns = {field.column.lower(): field for field in contract.common}
    for case in contract.cases:
        if not case.name:
            yield case.key, "no name can be made of this value; give it a `view`, such as events_order_paid"
        if not SAFE_NAME.fullmatch(case.view) or case.view.startswith("_"):
            yield f"{case.key}.view", "use at most 200 letters, digits and underscores, starting with a letter"
        if (other := views.setdefault(case.view.lower(), f"that of {case.value}")) != f"that of {case.value}":
            yield case.key, f"its view {case.view} collides with {other}; name another with `view`"
        if (rival := names.setdefault(case.name.lower(), case)) is not case:
            yield case.key, f"its name {case.name} collides with that of {rival.value}; name another `view`"
        if not _can_be(by, case.value):
            yield case.key, f"{by.name} can never have this value; correct it, or the field's pattern, case or limits"
        yield from _of_fields(contract, case, columns)
    if (count := sum(1 for field in contract.fields for _ in field.walk())) > MAX_COLUMNS:
        yield "variants.cases", f"`events` would have {count:,} columns, of at most {MAX_COLUMNS:,}; use json fields"
    if [reason.code for reason in catalogue(contract).values()].count(UNKNOWN_VARIANT.kind) > 1:
        yield "variants", f"{UNKNOWN_VARIANT.kind} is one of the gate's own reasons; rename the rule or reason so named"


def _can_be(by: Field, value: str) -> bool:
    read = by.read(pa.array([value]))
    return read[0].as_py() == value and not constraints.outside_limits(by, read)[0]


def _of_fields(contract: Contract, case: Case, columns: dict[str, Field]) -> Mistakes:
    """Adds the case's to `columns`, which are those of `events`."""
    for name in (name for name in case.spec.fields if name in contract.spec.fields):
        yield f"{case.key}.fields.{name}", "is a common field already; give it another name, or move it into each case"
    yield from mistakes_among(case.fields, f"{case.key}.fields", contract.common)
    for field, qualified in zip(case.fields, case.qualified, strict=True):
        key, column = f"{case.key}.fields.{field.name}", qualified.column
        if not SAFE_NAME.fullmatch(column) or RESERVED_NAME.match(column):
            yield key, f"its column {column} is too long or reserved; set another with `column`"
        if (other := columns.setdefault(column.lower(), qualified)) is not qualified:
            yield key, f"its column {column} collides with that of {other.name}; set `column` on one of them"
