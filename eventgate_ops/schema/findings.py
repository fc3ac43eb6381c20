"""One difference from a baseline, in the form that `drift`, `contract diff` and `migrate` all give."""

from collections.abc import Iterable, Iterator
from typing import Any

from eventgate.contract import Contract
from eventgate.fields import Field

Finding = dict[str, Any]

INFO, ATTENTION = "info", "attention"
_BLANK: Finding = {
    **dict.fromkeys(("table", "field", "storedType", "arrivingType", "example", "records", "heldFrom", "heldTo")),
    "estimated": False,
    "consumers": [],
    "consumersStatus": None,
}


def finding(level: str, change: str, message: str, **facts: Any) -> Finding:
    return {"level": level, "change": change, "message": message} | _BLANK | facts


def new_column(contract: Contract, name: str, arriving: str, **facts: Any) -> Finding:
    if contract.spec.unknown_fields == "keep":
        level, message = INFO, "kept in _extra; declare it in a new version to give it a column"
    elif contract.spec.unknown_fields == "drop":
        level, message = INFO, "is not stored; declare it in a new version to give it a column"
    else:
        level, message = ATTENTION, "its records are held; declare it in a new version, or set `unknown_fields: keep`"
    return finding(level, "new-column", message, field=name, arrivingType=arriving, **facts)


def new_case(contract: Contract, value: str, **facts: Any) -> Finding:
    if keeps_other_cases(contract):
        level, message = INFO, "judged by the common fields alone; add its case in a new version to give it columns"
    else:
        level, message = ATTENTION, "its records are held; add its case in a new version and replay them"
    return finding(
        level,
        "new-variant",
        f"{value!r} is no case: {message}",
        field=contract.by and contract.by.name,
        variant=value,
        **facts,
    )


def keeps_other_cases(contract: Contract) -> bool:
    return bool(contract.spec.variants and contract.spec.variants.other == "keep")


def summary(findings: Iterable[Finding], **facts: Any) -> dict[str, Any]:
    """What needs attention comes first."""
    ordered = sorted(findings, key=lambda one: (one["level"], one["table"] or "", one["field"] or "", one["change"]))
    return {"level": ordered[0]["level"] if ordered else "none", **facts, "findings": ordered}


def named_fields(fields: tuple[Field, ...], prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Each field and each member of an array of objects, under its dotted name."""
    for field in fields:
        yield prefix + field.name, field
        yield from named_fields(field.members, f"{prefix}{field.name}.")
