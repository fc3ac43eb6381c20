"""Clears personal data. Ids, states and counts stay."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.store import Catalog, Selection, Statement, Store
from eventgate.support.durations import parse_duration
from eventgate.support.errors import InvalidInput
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.changes import Approval, Digest, PlannedChange, carry_out
from eventgate_ops.resolve.erasure_search import ErasureSearch, Found
from eventgate_ops.resolve.field_history import FieldHistory
from eventgate_ops.resolve.listing import LISTED
from eventgate_ops.resolve.purge import purge
from eventgate_ops.resolve.subjects import subjects_of

_GUESSABLE = (
    "Fingerprints and payload hashes stay, so a short value such as a phone number can be found again by trying. "
    "`protect` in the contract prevents that for new records."
)
_COPIES = "Pub/Sub keeps messages for its retention, and a bucket with soft delete keeps removed evidence files."


def erase(
    store: Store, field: str, values: Sequence[str], *, anywhere: bool = False, approval: Approval | None = None
) -> dict[str, Any]:
    """Clears the records that hold a value in the field, or `anywhere`. `notCleared` names what has to wait."""
    if not values or not all(values):
        raise InvalidInput("an erasure needs values that are not empty; write one on each line of --values")
    request: dict[str, Any] = {"field": field} | ({"anywhere": True} if anywhere else {})

    def plan(catalog: Catalog) -> PlannedChange:
        history = FieldHistory(catalog)
        subjects, sensitive = subjects_of(catalog, history, field, values), history.columns(Masking.of(catalog).columns)

        def hides(one: Field) -> bool:
            return one.column.lower() in sensitive

        def chosen(found: Found) -> set[str]:
            return found.anywhere if anywhere else found.by_field

        search = ErasureSearch(catalog, subjects, values, hides)
        found, waiting = search.in_store(store), []
        elsewhere = found.anywhere - chosen(found)
        for refused, there in search.in_refused_rows(store):
            why = f"BigQuery refused its row: run `eventgate recover` and erase again, or delete {refused.location}"
            waiting += [{"recordId": record_id, "why": why} for record_id in chosen(there)]
            elsewhere |= there.anywhere - chosen(there)
        kept = list(dict.fromkeys(one.field.name for one in subjects if not hides(one.field)))
        notes = [
            f"{one.name} stays in the event ids, {'as its hash' if one.spec.protect else 'though it is sensitive'}."
            for one in catalog.contract.identity
            if hides(one)
        ]
        notes += [
            f"{name if kept[1:] else field} is not marked sensitive, so accepted events keep it." for name in kept
        ]
        if not any(catalog.holders(one.field) for one in subjects):
            notes.append(f"{field} is dropped, so no accepted event can be found by it.")
        notes += _on_what_stays(catalog, len(elsewhere), found.kept_in)
        matched, described = pa.array(chosen(found), pa.string()), request | {"values": len(set(values))}
        change = _clearing(store, catalog, matched, described, notes, waiting, hides)
        left = {"elsewhereRecords": len(elsewhere), "elsewhere": sorted(elsewhere)[:LISTED], "keptIn": found.kept_in}
        return replace(change, result=change.result | left)

    # A plain hash of a few names or numbers could be undone by trying.
    salt = approval.reference.encode() if approval else b""
    hidden = hashlib.scrypt(json.dumps(sorted(set(values))).encode(), salt=salt, n=1 << 14, r=8, p=1).hex()
    return _carry_out(store, plan, approval, request | {"values": store.existing().secret().keyed(hidden)})


def _on_what_stays(catalog: Catalog, elsewhere: int, kept_in: Mapping[str, int]) -> Iterator[str]:
    if elsewhere:
        yield f"Records with a value in another place or letter case: {elsewhere:,}. --anywhere clears them too."
    for column, records in sorted(kept_in.items()):
        yield f"Records with a value in {column}: {records:,}. It stays there until a version marks that sensitive."
    fields = (one for version in catalog.versions for field in version.contract.fields for one in field.walk())
    if not catalog.sealing or catalog.less_protected or any(one.spec.sensitive and not one.protected for one in fields):
        yield _GUESSABLE
    yield _COPIES


def _on_deleted_if(contract: Contract, hides: Callable[[Field], bool]) -> str | None:
    if not contract.spec.entity:
        return None
    from eventgate.checking.rules.compiled import deleted_if  # sqlglot is slow to import

    term = deleted_if(contract)
    if names := [field.name for field in contract.fields if term and field.column in term.reads and hides(field)]:
        return (
            f"`deleted_if` reads {', '.join(names)}, which this clears, so `latest` may show a deleted entity again, "
            "or drop a live one. Base it on a field that is not sensitive."
        )
    return None


def erase_expired(store: Store, *, approval: Approval | None = None) -> dict[str, Any]:
    """Clears the evidence of rejections that were resolved longer ago than the contract's `keep_evidence`."""

    def plan(catalog: Catalog) -> PlannedChange:
        expired, notes = pa.array([], pa.string()), ["The contract has no keep_evidence, so evidence is kept for ever."]
        if keep := catalog.contract.spec.keep_evidence:
            cutoff = datetime.now(UTC) - parse_duration(keep)
            expired, notes = store.erasure.resolved_before(cutoff), []
        return _clearing(store, catalog, expired, {"keepEvidence": keep}, notes, [], None)

    return _carry_out(store, plan, approval, {"expired": True})


def erase_unprotected(store: Store, *, approval: Approval | None = None) -> dict[str, Any]:
    """Clears what versions without today's secret or `protect` have stored in plain."""

    def plan(catalog: Catalog) -> PlannedChange:
        exposed = [held.field for held in catalog.exposed]
        described = {"versions": catalog.less_protected}
        notes = ["These records lose their evidence and their unknown keys too, so replay open ones first."]
        if columns := sorted({field.column for field in exposed}):
            notes.append(f"Their earlier values of these columns are cleared whole: {', '.join(columns)}.")
        notes.append(_GUESSABLE)
        return _clearing(
            store, catalog, store.unprotected.record_ids(catalog), described, notes, [], exposed.__contains__
        )

    return _carry_out(store, plan, approval, {"unprotected": True})


def _carry_out(
    store: Store, plan: Callable[[Catalog], PlannedChange], approval: Approval | None, request: dict[str, Any]
) -> dict[str, Any]:
    result = carry_out(store, "erase", plan, approval, Selection(), request)
    if approval:
        return result | {"purged": purge(store, approval.actor)}
    return result | {"purgeOwed": store.audit.owed_purges()}


def _clearing(
    store: Store,
    catalog: Catalog,
    matched: pa.Array,
    described: dict[str, Any],
    notes: list[str],
    waiting: list[dict[str, Any]],
    hides: Callable[[Field], bool] | None,
) -> PlannedChange:
    """Without `hides`, only evidence is cleared."""
    digest = Digest("erase", described)
    digest.add(pa.table({"record_id": matched}))
    files: list[str] = []
    statements: list[Statement] = []
    if len(matched):
        locked = store.erasure.locked_until(matched)
        for record_id, until in locked.items():
            waiting.append(
                {"recordId": record_id, "why": f"in BigQuery's streaming buffer until {until:%Y-%m-%d %H:%M:%S}Z"}
            )
        matched = matched.filter(pc.invert(pc.is_in(matched, pa.array(locked, pa.string()))))
        notes.extend(filter(None, [store.capabilities.purge_limit, hides and _on_deleted_if(catalog.contract, hides)]))
    if len(matched):
        files = store.erasure.payload_files(matched)
        statements = store.erasure.clearing(catalog, matched, hides)
    result = {
        "digest": str(digest),
        **described,
        "erasedRecords": len(matched),
        "records": matched.sort()[:LISTED].to_pylist(),
        "evidenceFiles": files,
        "needsPurge": bool(statements),
        "notClearedRecords": len(waiting),
        "notCleared": waiting[:LISTED],
        "notes": notes,
    }
    return PlannedChange(result, statements=statements, event_ids=None if hides else tuple)
