"""Whether one more key on a field would accept the records that its values hold up."""

import re
from typing import Any

import pyarrow as pa
from msgspec.structs import replace

from eventgate.checking.checks import check, reasons_of
from eventgate.contract import Contract
from eventgate.contract.reasons import catalogue, field_fault
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec
from eventgate_ops.schema.forms import Form, json_form

_TRIED: list[dict[str, Any]] = [{"loose": True}, {"precision": "truncate"}, {"loose": True, "precision": "truncate"}]


def remedy(contract: Contract, top: Field, field: Field, arriving: Form, records: pa.Table) -> str | None:
    """`field` is `top`, or a member of its objects. The records are checked again, so a `pattern` counts too."""
    plain, leaf = contract.unprotected(dropping=False), field.item or field
    for keys in _TRIED:
        if not keys.keys() <= leaf.keys or ("precision" in keys and top in contract.identity):
            continue
        changed = _with_keys(plain, keys)
        reason = catalogue(changed)[field_fault(leaf, "format")]
        sets = check(changed, records)["faults"].drop_null().unique().to_pylist()
        unread = {reason, catalogue(changed)[field_fault(field, "format")]}
        if not any(unread.intersection(reasons_of(changed, int.from_bytes(bits, "little"))) for bits in sets):
            written = " and ".join(f"`{key}: {str(value).lower()}`" for key, value in keys.items())
            return f"set {written} in a new version, and replay{_doubt(leaf, arriving, keys)}"
    return None


def _with_keys(contract: Contract, keys: dict[str, Any]) -> Contract:
    """On every field that takes them, since no field's reading depends on another's."""

    def changed(field: Field) -> FieldSpec:
        members = {member.name: changed(member) for member in field.members} or None
        own = {key: value for key, value in keys.items() if key in field.keys}
        return replace(field.spec, items=field.item and changed(field.item), fields=members, **own)

    return contract.with_fields(
        lambda form: {field.name: changed(field) for field in (form.case or form).fields}, rules=False
    )


def _doubt(field: Field, arriving: Form, keys: dict[str, Any]) -> str:
    if "precision" in keys:
        return ". CHECK: that cuts what is finer than a microsecond"
    if "scale" in field.keys and arriving == json_form(0):
        return ". CHECK: a number is read as whole units, so make sure that it is not in cents"
    if "sum" in field.roles and re.search(r"\b3 decimals", arriving.type):
        return ". CHECK: 5.500 is read as five and a half, so make sure that it does not mean thousands"
    return ""
