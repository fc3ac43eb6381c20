"""Clears personal data. Ids, states and counts stay."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.fields import Field
from eventgate.judging.tables import EVIDENCE
from eventgate.store import Catalog, Selection, Statement, Store
from eventgate.store.overflow import OverflowFolder
from eventgate.support import locations
from eventgate.support.arrays import Mask, flat
from eventgate.support.durations import parse_duration
from eventgate.support.errors import InvalidInput
from eventgate_ops.inspection.payloads import with_payloads
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.changes import LISTED, Approval, Digest, PlannedChange, carry_out
from eventgate_ops.resolve.subjects import Subjects, in_payloads, subjects_of


def erase(store: Store, field: str, values: Sequence[str], *, approval: Approval | None = None) -> dict[str, Any]:
    """Clears the records whose field holds one of the values. `notCleared` names what has to wait."""
    if not values or not all(values):
        raise InvalidInput("an erasure needs values that are not empty; write one on each line of --values")

    def plan(catalog: Catalog) -> PlannedChange:
        subjects = subjects_of(catalog, field, values)
        matched = pa.chunked_array(list(_matching(store, catalog, subjects)), pa.string()).unique()
        notes = []
        masking = Masking.of(catalog)
        if masking.hides_event_ids:
            notes.append("The identity is sensitive, and stays in the event ids.")
        for kept in (one.field for one in subjects if not masking.hides(one.field)):
            notes.append(f"{kept.name if subjects[1:] else field} is not marked sensitive, so accepted events keep it.")
        if not any(catalog.holders(one.field) for one in subjects):
            notes.append(f"{field} is dropped, so no accepted event can be found by it.")
        refused = list(_refused_rows(store, catalog, subjects))
        return _clearing(
            store, catalog, matched, {"field": field, "values": len(set(values))}, notes, refused, masking.hides
        )

    # A plain hash of a few names or numbers could be undone by trying.
    salt = approval.reference.encode() if approval else b""
    hidden = hashlib.scrypt(json.dumps(sorted(set(values))).encode(), salt=salt, n=1 << 14, r=8, p=1).hex()
    return _carry_out(store, plan, approval, {"field": field, "values": store.existing().secret().keyed(hidden)})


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
        return _clearing(
            store, catalog, store.unprotected.record_ids(catalog), described, notes, [], exposed.__contains__
        )

    return _carry_out(store, plan, approval, {"unprotected": True})


def _carry_out(
    store: Store, plan: Callable[[Catalog], PlannedChange], approval: Approval | None, request: dict[str, Any]
) -> dict[str, Any]:
    result = carry_out(store, "erase", plan, approval, Selection(), request)
    # On a repeat too, since the first try may have died just after its commit.
    if approval and result["erasedRecords"]:
        if files := result["evidenceFiles"]:
            for location in set(files) - store.erasure.files_in_use(files):
                with suppress(FileNotFoundError), locations.open_read(location):
                    locations.remove(location)
        store.purge()
    return result


def _matching(store: Store, catalog: Catalog, subjects: list[Subjects]) -> Iterator[pa.Array]:
    def ids(records: pa.ChunkedArray, *found: Mask) -> pa.Array:
        return flat(records.filter(np.logical_or.reduce(found))).cast(pa.string())

    places = [(one, held) for one in subjects for held in catalog.holders(one.field)]
    holders = [held for _, held in places]
    secret = catalog.secret()
    for rows in store.erasure.stored_values(catalog, holders) if holders else ():
        yield ids(rows[0], *(one.in_column(held.field, rows[at]) for at, (one, held) in enumerate(places, 1)))
    # Before a version named the field, it may have been kept as an unknown key.
    for piece in store.erasure.unknown_keys(catalog, where_null=holders):
        rows = secret.unseal_columns(piece, "_extra")
        yield ids(rows["_record_id"], *(one.in_bytes(rows["_extra"]) for one in subjects))
    for piece in store.erasure.payloads():
        for rows in with_payloads(piece, secret, subjects[0].contract):
            yield ids(rows["record_id"], in_payloads(subjects, rows))


def _refused_rows(store: Store, catalog: Catalog, subjects: list[Subjects]) -> Iterator[dict[str, Any]]:
    places = [(one, held) for one in subjects for held in catalog.holders(one.field)]
    secret = catalog.secret()
    folders = (OverflowFolder(location, secret.reference) for location in store.runs.overflow_folders())
    for refused in (row for folder in folders for row in folder.refused()):
        row = secret.unseal_columns(refused.row, *EVIDENCE)
        found = refused.table == "rejections" and bool(in_payloads(subjects, row).any())
        if refused.table == "accepted":
            there = [(one, held) for one, held in places if held.column in row.schema.names]
            found = any(one.in_column(held.field, row[held.column]).any() for one, held in there)
        if found:
            record_id = row["_record_id" if refused.table == "accepted" else "record_id"][0].as_py()
            why = f"BigQuery refused its row: run `eventgate recover` and erase again, or delete {refused.location}"
            yield {"recordId": record_id, "why": why}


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
        notes.extend(filter(None, [store.capabilities.purge_limit]))
    if len(matched):
        files = store.erasure.payload_files(matched)
        statements = store.erasure.clearing(catalog, matched, hides)
    result = {
        "digest": str(digest),
        **described,
        "erasedRecords": len(matched),
        "records": matched.sort()[:LISTED].to_pylist(),
        "evidenceFiles": files,
        "notClearedRecords": len(waiting),
        "notCleared": waiting[:LISTED],
        "notes": notes,
    }
    return PlannedChange(result, statements=statements, event_ids=None if hides else tuple)
