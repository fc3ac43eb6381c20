"""Moves a store to another contract version, or back. It adds columns and replaces views, and changes no row."""

import json
from typing import Any

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.store import Catalog, Store
from eventgate.store.conversions import namesake
from eventgate.store.questions.impact import Impact
from eventgate.support.errors import InvalidInput
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.schema.consumers import Consumers
from eventgate_ops.schema.diff import contract_diff

RESTORE_LIMITS = [
    "A restore puts back the views and the contract. It removes no row and no column, and changes no verdict.",
    "A newer value that the earlier type cannot hold exactly is null in `events`, and stays in `accepted`.",
    "A running job keeps its own contract until it is restarted.",
]


def migrate(
    store: Store, contract: Contract | None, *, approval: Approval | None = None, max_bytes: int | None = None
) -> dict[str, Any]:
    """What `migrate --json` prints. No contract means a restore, and no approval a preview.

    Nothing is written if `refusals` lists anything, or if the store has that contract already.
    """
    action = "migrate" if contract else "restore"

    def attempt(catalog: Catalog) -> dict[str, Any]:
        repeated = approval is not None and _is_repeat(store, catalog, action, contract, approval)
        target = contract or (catalog.contract if repeated else catalog.restore_point)
        if target is None:
            raise InvalidInput(f"{store.address} has no contract before version {catalog.contract.version} to restore")
        catalog.refuse_other_meaning(target)
        current = catalog.contract
        unchanged = (target.version, target.text) == (current.version, current.text)
        after = catalog if unchanged else catalog.with_version(target, active=True)
        preview = {"action": action, "store": store.address, "contract": target.name}
        preview |= _preview(store, catalog, after, max_bytes, may_hide=contract is None or unchanged)
        applied = bool(approval) and not unchanged and not preview["refusals"]
        if approval and applied:
            detail = {key: preview[key] for key in ("fromVersion", "toVersion", "values", "resendsUnmatched", "writes")}
            entry = {"action": action, "reference": approval.reference, "actor": approval.actor, "note": approval.note}
            store.commit(catalog, {"audit": [entry | {"detail": json.dumps(detail)}]}, after=after, last=True)
        elif approval and unchanged:
            store.repair(catalog)  # on BigQuery, a migration that crashed may have left its views behind
        return preview | {"applied": applied, "unchanged": unchanged}

    store.existing()
    return store.transact(attempt)


def _is_repeat(store: Store, catalog: Catalog, action: str, contract: Contract | None, approval: Approval) -> bool:
    """A reference names one change, so a restore that is run twice goes back only once."""
    earlier = store.audit.entries(actions=[action], reference=approval.reference)
    for row in earlier:
        version = row["detail"]["toVersion"]
        if version != catalog.contract.version or (contract and contract.version != version):
            raise InvalidInput(f"{approval.reference} took this store to version {version}; give another --reference")
    return bool(earlier)


def _preview(
    store: Store, catalog: Catalog, after: Catalog, max_bytes: int | None, *, may_hide: bool
) -> dict[str, Any]:
    old, new = catalog.contract, after.contract
    impact = store.migrations.impact(catalog, new, max_bytes=max_bytes)
    estimate, over = impact.estimated_bytes, impact.events is None
    columns = _columns(impact, after, Consumers(old, new))
    protected = {field.column for field in new.fields if field.protected and _newly_protected(after, field)}
    refusals = [f"checking the values reads about {estimate:,} bytes; raise --max-bytes"] if over else []
    refusals += [
        f"{column['notPreserved']:,} values of {column['column']} cannot be held exactly as {column['toType']}; "
        "choose a type that holds them, or give the field a new `column`"
        for column in columns
        if column["notPreserved"] and not may_hide and column["column"] not in protected
    ]
    refusals += [
        f"the job {job.run_id} may still be writing by version {job.contract_version}, which lacks this protection; "
        f"drain it, and migrate once it has been quiet until {job.seen_at + job.remembers:%Y-%m-%d %H:%M:%S}Z"
        for job in (store.runs.dataflow_jobs() if after.less_protected != catalog.less_protected else ())
        if job.active and job.contract_version in after.less_protected
    ]
    changes = contract_diff(old, new)["findings"]
    readers = [one for one in (*columns, *changes) if one["consumersStatus"]]
    unverified = not new.spec.consumers or any(one["consumersStatus"] == "unverified" for one in readers)
    point = after.restore_point
    point = None if point and point.version in after.less_protected else point
    return {
        "fromVersion": old.version,
        "toVersion": new.version,
        "changes": changes,
        "events": impact.events,
        "columns": columns,
        "values": {key: None if over else sum(one[key] for one in columns) for key in ("preserved", "notPreserved")},
        "resendsUnmatched": impact.resends_unmatched,
        "stayReadable": _stay_readable(store, after, counted=not over),
        "consumers": sorted({name for one in readers for name in one["consumers"]}),
        "consumersStatus": "unverified" if unverified else "verified",
        "writes": {
            "columns": [name for name in after.stored_columns if name not in catalog.stored_columns],
            "views": [] if after is catalog else store.schema.view_names(after),
            "rows": {} if after is catalog else {"contracts": 1, "audit": 1},
        },
        "estimatedBytes": estimate,
        "maxBytes": max_bytes,
        "restorePoint": point and {"version": point.version, "limits": RESTORE_LIMITS},
        "refusals": refusals,
    }


def _newly_protected(after: Catalog, field: Field) -> bool:
    return any(held in after.exposed for held in after.holders(field))


def _stay_readable(store: Store, after: Catalog, *, counted: bool) -> dict[str, Any] | None:
    if not after.less_protected:
        return None
    return {
        "records": store.unprotected.count(after) if counted else None,
        "columns": sorted({held.column for held in after.exposed}),
        "clearWith": "eventgate erase --unprotected",
    }


def _columns(impact: Impact, after: Catalog, consumers: Consumers) -> list[dict[str, Any]]:
    """A column that the new contract drops has no `toType`. Its values are preserved, in `accepted` only."""
    columns = []
    for field, values in impact.values.items():
        shown = namesake(after.contract.stored.fields, field)
        types = [str(held.field.column_type) for held in after.holders(field)]
        columns.append(
            {
                "column": field.column,
                "fromTypes": [type_ for type_ in types if not shown or type_ != str(shown.column_type)] or types,
                "toType": shown and str(shown.column_type),
                "preserved": values.preserved,
                "notPreserved": values.lost,
                **consumers.of_field(field),
            }
        )
    return columns
