"""Every reason that a contract can give, with its stage, message and owner. No message quotes a value."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from eventgate.contract.model import Contract
from eventgate.contract.spec import CONTRACTS_CACHED, RuleSpec
from eventgate.fields import Field

MAX_DEPTH = 64
_QUOTE_ADVICE = (
    "expected a cell that begins with a quote to end at the closing one; if quotes are plain text, "
    'set `files.quote: none`, and if they are written as \\", set `files.escape: \\`'
)


class Fault(NamedTuple):
    """What a check found: its kind, and the field label or rule name that it is about."""

    kind: str
    subject: str = ""


class Reason(NamedTuple):
    code: str
    stage: str
    field: str | None
    message: str
    owner: str | None


SYNTAX = Fault("payload-syntax")
# Why a CSV row could not be split.
CSV_QUOTE, CSV_CELLS, CSV_ENCODING = (Fault("payload-syntax", cause) for cause in ("quote", "cells", "encoding"))
SIZE = Fault("payload-size")
SHAPE = Fault("payload-shape")
SCHEMA = Fault("payload-schema")
ENVELOPE = Fault("payload-envelope")
UNKNOWN_KEY = Fault("payload-fields")
OTHER_THAN_FOLDER = Fault("payload-fields", "folder")
UNKNOWN_VARIANT = Fault("unknown-variant")
CONFLICT = Fault("event-conflict")
PEER_INVALID = Fault("peer-invalid")
STAND_ALONE = (SIZE, SYNTAX, SHAPE, SCHEMA, ENVELOPE, CSV_QUOTE, CSV_CELLS, CSV_ENCODING)
BUILT_IN_CODES = frozenset(fault.kind for fault in (*STAND_ALONE, UNKNOWN_KEY, CONFLICT, PEER_INVALID)) | {"rule-error"}

# These two take the first bits of a record's fault set, so that grouping can set them without the contract.
CONFLICT_BIT, PEER_INVALID_BIT = 1, 2


@functools.lru_cache(maxsize=CONTRACTS_CACHED)
def catalogue(contract: Contract) -> dict[Fault, Reason]:
    """The contract's reasons. A fault's position here is its bit in a record's fault set, within one run."""
    owner = contract.spec.owner
    size = f"expected at most {contract.spec.max_bytes} bytes, nested at most {MAX_DEPTH} deep"
    syntax = "expected one value of strict JSON in UTF-8"
    if payload := contract.spec.payload:
        syntax = f"expected one whole {payload.format.title()} record of the schema or, in a file, strict JSON"
    own = [
        (CONFLICT, "IDENTITY", "records of this event hold different values"),
        (PEER_INVALID, "IDENTITY", "another record of this event is invalid"),
        (SYNTAX, "CONTRACT", syntax),
        (SIZE, "CONTRACT", size),
        (SHAPE, "CONTRACT", "expected a JSON object"),
        (UNKNOWN_KEY, "CONTRACT", "expected only the keys that the contract names"),
        (SCHEMA, "CONTRACT", "expected a revision of the schema that payload.schema lists"),
        (ENVELOPE, "CONTRACT", "expected a Pub/Sub message with messageId, publishTime, and data in Base64"),
        (CSV_QUOTE, "CONTRACT", _QUOTE_ADVICE),
        (CSV_CELLS, "CONTRACT", "expected one cell for each column; a value with the delimiter in it has to be quoted"),
        (CSV_ENCODING, "CONTRACT", "expected a row of text in the file's encoding; see files.encoding"),
        (OTHER_THAN_FOLDER, "CONTRACT", "expected the same value as in the name=value folder of the file"),
    ]
    reasons = {fault: Reason(fault.kind, stage, None, message, owner) for fault, stage, message in own}
    for field in contract.fields:
        reasons.update(_of_field(field, field.name, None, owner))
    for rule in (*contract.spec.rules, *(rule for case in contract.cases for rule in case.rules)):
        reasons.update(_of_rule(rule, owner))
    if by := contract.by:
        message = f"{by.name}: expected one of the values under variants.cases"
        reasons[UNKNOWN_VARIANT] = Reason(UNKNOWN_VARIANT.kind, "CONTRACT", by.name, message, by.spec.owner or owner)
    return reasons


def field_fault(field: Field, kind: str) -> Fault:
    """`kind` is absent (the key), missing (the value), format or value."""
    return Fault(kind, field.label if field.path or field.spec.attribute else field.label + "[]")


def _of_field(field: Field, name: str, code: str | None, owner: str | None) -> Iterator[tuple[Fault, Reason]]:
    code, owner = field.spec.reason or code, field.spec.owner or owner
    yield field_fault(field, "absent"), Reason(UNKNOWN_KEY.kind, "CONTRACT", name, f"expected the key {name}", owner)
    form = f"{field.form} matching {field.spec.pattern}" if field.spec.pattern else field.form
    for kind, expected in {"missing": "a value", "format": form, "value": _limits(field)}.items():
        message = f"{name}: expected {expected}"[:500]
        yield field_fault(field, kind), Reason(code or f"{field.label}-{kind}", "CONTRACT", name, message, owner)
    if field.item:
        yield from _of_field(field.item, f"{name}[]", code, owner)
    for member in field.members:
        yield from _of_field(member, f"{name}.{member.name}", code, owner)


def _of_rule(rule: RuleSpec, default_owner: str | None) -> Iterator[tuple[Fault, Reason]]:
    owner = rule.owner or default_owner
    stage = rule.stage or ("RELATIONSHIP_CONSTRAINT" if rule.must_exist_in else "REJECTION_RULE")
    expected = f"{rule.field}: expected a value in {rule.must_exist_in}" if rule.must_exist_in else None
    message = rule.message or expected or f"rejected if {rule.reject_if}"[:500]
    yield Fault("rule", rule.name), Reason(rule.name, stage, rule.field, message, owner)
    failed = f"the rule {rule.name} could not be evaluated for this record"
    yield Fault("rule-error", rule.name), Reason("rule-error", stage, rule.field, failed, owner)


def _limits(field: Field) -> str:
    spec = field.spec
    limits = [
        f"one of {', '.join(map(str, spec.one_of))}" if spec.one_of else "",
        f"at least {spec.min}" if spec.min is not None else "",
        f"at most {spec.max}" if spec.max is not None else "",
        f"a length of at most {spec.max_length}" if spec.max_length is not None else "",
    ]
    return " and ".join(filter(None, limits))
