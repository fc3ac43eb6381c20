"""What changes between two versions of a contract."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from eventgate.contract import Contract
from eventgate.contract.identity import identity_change
from eventgate.contract.schema_files import ANY_REVISION
from eventgate.contract.spec import ContractSpec
from eventgate.fields import Field
from eventgate.store.conversions import namesake
from eventgate_ops.schema.consumers import Consumers
from eventgate_ops.schema.findings import ATTENTION, INFO, Finding, finding, keeps_other_cases, summary
from eventgate_ops.schema.narrowing import narrows, trims_anew, why_new_field_rejects
from eventgate_ops.schema.rule_diff import earlier_form, rule_findings

_TYPE_KEYS = {"type", "scale", "fields", "items"}
# With another value for one of these, a record in the old form is rejected, or read as something else.
_READING_KEYS = {"path", "attribute", "timezone", "decimal_separator", "thousands_separator", "case", "compare"}
_REJECTS = "; a record that was valid may be rejected"
_LISTED_APART = {"name", "version", "identity", "fields", "rules", "description", "examples", "variants", "payload"}


class _Versions(NamedTuple):
    old: Contract
    new: Contract
    consumers: Consumers


def contract_diff(old: Contract, new: Contract) -> dict[str, Any]:
    """What `contract diff --json` prints. Fields are matched by column, since that is what is stored and read."""
    findings = [
        *_of_contract(old, new),
        *_of_fields(old.fields, new.fields, None, _Versions(old, new, Consumers(old, new))),
    ]
    return summary(findings, contract=new.name, fromVersion=old.version, toVersion=new.version)


def _of_contract(old: Contract, new: Contract) -> Iterator[Finding]:
    if old.name != new.name:
        yield finding(ATTENTION, "changed-name", f"{old.name} becomes {new.name}; that needs a new store")
    if identity_change(old, new):
        yield finding(ATTENTION, "changed-identity", "event ids change; that needs a new store")
    if old.secret and not new.secret:
        yield finding(ATTENTION, "changed-protection", "the secret is removed; that needs a new store")
    if old.version == new.version and old.hash != new.hash:
        yield finding(ATTENTION, "same-version", f"the meaning changes, so call it version {old.version + 1}")
    for key in _changed_keys(old.spec, new.spec):
        if key not in _LISTED_APART:
            level, effect = (ATTENTION, _REJECTS) if _setting_narrows(key, old.spec, new.spec) else (INFO, "")
            yield finding(level, "changed-setting", f"{key} changes{effect}")
    yield from _of_payload(old, new)
    yield from _of_variants(old, new)
    yield from rule_findings(old, new)


def _setting_narrows(key: str, old: ContractSpec, new: ContractSpec) -> bool:
    """Lookups and macros count through the rules that use them."""
    return {
        "unknown_fields": new.unknown_fields == "reject",
        "on_invalid_peer": new.on_invalid_peer == "hold",
        "max_bytes": new.max_bytes < old.max_bytes,
        "files": True,
    }.get(key, False)


def _of_payload(old: Contract, new: Contract) -> Iterator[Finding]:
    was, now = (one.spec.payload.format if one.spec.payload else "json" for one in (old, new))
    if was != now:
        yield finding(ATTENTION, "changed-payload", f"messages are read as {now}, so those in {was} are rejected")
        return
    if old.spec.payload and new.spec.payload and old.spec.payload.message != new.spec.payload.message:
        yield finding(ATTENTION, "changed-payload", "payload.message changes")
    for revision in sorted(old.schemas.keys() | new.schemas.keys()):
        before, after = (one.schemas.get(revision) or one.schemas.get(ANY_REVISION) for one in (old, new))
        name = f"the revision {revision}" if revision else "a revision that is not listed"
        if not before:
            yield finding(INFO, "new-revision", f"{name} is now read; replay what was held as payload-schema")
        elif not after:
            yield finding(ATTENTION, "removed-revision", f"{name} is no longer read, so its messages are held")
        elif (before.text, before.imports) != (after.text, after.imports):
            message = f"the schema of {name} changes" if revision else "the schema changes"
            yield finding(ATTENTION, "changed-schema", f"{message}; earlier messages are decoded by the new text too")


def _of_variants(old: Contract, new: Contract) -> Iterator[Finding]:
    if (old.by and old.by.column) != (new.by and new.by.column):
        yield finding(ATTENTION, "changed-variants", "variants.by changes; events already accepted keep their case")
    elif keeps_other_cases(old) != keeps_other_cases(new):
        level, effect = (INFO, "accepted") if keeps_other_cases(new) else (ATTENTION, "rejected")
        yield finding(level, "changed-variants", f"variants.other changes, so a record of no case is {effect}")
    if old.by and new.by and keeps_other_cases(old) and trims_anew(old.by, new.by):
        yield finding(ATTENTION, "changed-variants", f"variants.by is trimmed, so more records have a case{_REJECTS}")
    was, now = ({case.value: case for case in contract.cases} for contract in (old, new))
    for value in sorted(was.keys() | now.keys()):
        if value not in was:
            yield finding(INFO, "new-variant", f"the case {value} is new, in the view {now[value].view}", variant=value)
        elif value not in now:
            message = f"the case {value} is removed, and so is the view {was[value].view}"
            yield finding(ATTENTION, "removed-variant", message, variant=value)
        elif was[value].view != now[value].view:
            message = f"the view {was[value].view} becomes {now[value].view}"
            yield finding(ATTENTION, "changed-variant", message, variant=value)


def _of_fields(
    old: tuple[Field, ...], new: tuple[Field, ...], top: Field | None, versions: _Versions
) -> Iterator[Finding]:
    for field in old:
        if not namesake(new, field):
            renamed = any(other.name == field.name for other in new)
            message = f"its field gets another column; set `column: {field.column}` to keep it" if renamed else None
            yield finding(
                ATTENTION,
                "removed-column",
                message or "leaves the view `events`; its values stay in `accepted`",
                field=field.label,
                storedType=str(field.column_type),
                **versions.consumers.of_field(field, top),
            )
    for field in new:
        if was := namesake(old, field):
            yield from _of_field(was, field, top, versions)
        else:
            why = _why_new_field_rejects(field, old if top else None, versions)
            level, message = (ATTENTION, why) if why else (INFO, "rejects no record that was valid")
            yield finding(level, "new-column", message, field=field.label, arrivingType=str(field.column_type))


def _why_new_field_rejects(field: Field, earlier_members: tuple[Field, ...] | None, versions: _Versions) -> str | None:
    old, new, _ = versions
    earlier = earlier_members or old.fields
    if case := None if earlier_members else new.case_of(field):
        if not (form := earlier_form(old, new.forms[case.name])):
            return None
        earlier = form.fields
    return why_new_field_rejects(field, earlier, took_unknown_keys=old.spec.unknown_fields != "reject")


def _of_field(old: Field, new: Field, top: Field | None, versions: _Versions) -> Iterator[Finding]:
    consumers = versions.consumers
    facts = {"field": new.label, "storedType": str(old.column_type), "arrivingType": str(new.column_type)}
    if old.members and new.members:
        yield from _of_fields(old.members, new.members, top or old, versions)
    if old.spec.protect != new.spec.protect:
        effect = f"`protect: {new.spec.protect}` takes a migration" if new.spec.protect else "that needs a new store"
        message = f"its protection changes, and with it the column; {effect}"
        yield finding(ATTENTION, "changed-protection", message, **facts, **consumers.of_field(old, top))
        return
    if old.column_type != new.column_type and not (old.members and new.members):
        message = "takes a migration, which gives it a new stored column"
        yield finding(ATTENTION, "changed-type", message, **facts, **consumers.of_field(old, top))
        return
    if changes := list(_changes(old, new)):
        keys = [key for key, _, _ in changes]
        rereads = old.column != new.column or any(
            key.removeprefix("items.") in _READING_KEYS or set(was.formats) - set(now.formats)
            for key, was, now in changes
        )
        rejects = any(narrows(key.removeprefix("items."), was, now) for key, was, now in changes)
        effect = "; a resend in the old form may no longer match" if rereads else _REJECTS * rejects
        message = f"{', '.join(keys)} {'change' if keys[1:] else 'changes'}{effect}"
        yield finding(ATTENTION if effect else INFO, "changed-field", message, **facts, **consumers.of_field(old, top))


def _changes(old: Field, new: Field) -> Iterator[tuple[str, Field, Field]]:
    """Each key that differs, with the two fields, or elements, that have it."""
    keys = [key for key in _changed_keys(old.spec, new.spec) if key not in _TYPE_KEYS]
    keys += ["path"] if old.path != new.path and "path" not in keys else []
    yield from ((key, old, new) for key in keys)
    if old.item and new.item:
        yield from ((f"items.{key}", was, now) for key, was, now in _changes(old.item, new.item))


def _changed_keys(old: msgspec.Struct, new: msgspec.Struct) -> list[str]:
    return [key for key in old.__struct_fields__ if getattr(old, key) != getattr(new, key)]
