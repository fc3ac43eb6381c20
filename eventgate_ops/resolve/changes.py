"""What replay, discard and erase share: a preview, or one audited transaction that a reference makes happen once."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from eventgate import __version__
from eventgate.store import Catalog, Rows, Scope, Selection, Statement, Store
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate_ops.inspection.record_search import UnknownRecord
from eventgate_ops.inspection.status import store_status
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.refusals import AlreadySettled, ReferenceUsed, SetChanged

_ACTIONS = ("replay", "discard", "erase")


@dataclass(frozen=True)
class Approval:
    """Turns a preview into a change."""

    reference: str
    note: str
    actor: str
    expect: str | None = None
    """The digest that the preview gave."""

    def __post_init__(self) -> None:
        for name in ("reference", "note", "actor"):
            if not getattr(self, name).strip():
                raise InvalidInput(f"a change needs its {name}, for the audit; give --{name}")


@dataclass(frozen=True)
class PlannedChange:
    """What would be done to the store as of one head."""

    result: dict[str, Any]
    """Plain JSON with a `digest`. It is kept in the audit, so it holds no record's values."""
    rows: Mapping[str, Rows] = field(default_factory=dict)
    statements: Sequence[Statement] = ()
    after: Catalog | None = None
    event_ids: Callable[[], Iterable[pa.Array]] | None = None
    """The events that it rests on, so that records of other events leave it right. None if it rests on them all."""
    preview: Callable[[], dict[str, Any]] = dict
    """What a preview adds to the result, such as values."""


class Digest:
    """Of a set of rows, whatever their order and however they are split."""

    def __init__(self, *settings: object) -> None:
        self._settings, self._sum = json.dumps(settings, sort_keys=True).encode(), np.zeros(2, "<u8")

    def add(self, rows: pa.Table) -> None:
        columns = [column.cast(pa.binary()) for column in rows.columns]
        joined = pc.binary_join_element_wise(*columns, b"\x1f", null_handling="replace", null_replacement="\0")
        hashes = b"".join(map(xxhash.xxh3_128_digest, joined.to_pylist()))
        self._sum += np.frombuffer(hashes, "<u8").reshape(-1, 2).sum(axis=0, dtype="<u8")

    def __str__(self) -> str:
        return hashlib.sha256(self._settings + self._sum.tobytes()).hexdigest()[:20]


def carry_out(
    store: Store,
    action: str,
    plan: Callable[[Catalog], PlannedChange],
    approval: Approval | None,
    chosen: Selection | None,
    request: Mapping[str, Any],
    named: pa.Array | None = None,
) -> dict[str, Any]:
    """Without an approval, only plans. `chosen` and `request` tell a repeat from another use of the reference.

    A change to open rejections gives the record ids that it has `named`, so that its search of history is narrow.
    """
    selection = chosen or Selection()

    def planned(catalog: Catalog) -> PlannedChange:
        with nullcontext() if named is None else store.nearby.around(catalog, chosen, named):
            return plan(catalog)

    if approval is None:
        change = planned(store.existing())
        return {"applied": False, **change.result, **change.preview(), "dataflowUnawareUntil": _unaware_until(store)}
    untimed = asdict(replace(selection, since=None, until=None))
    filters = {name: sorted(set(given)) if isinstance(given, tuple) else given for name, given in untimed.items()}
    asked = hashlib.sha256(json.dumps([action, filters, request], sort_keys=True).encode()).hexdigest()

    def repeat() -> dict[str, Any] | None:
        for first in store.audit.entries(actions=_ACTIONS, reference=approval.reference, limit=1):
            detail = first["detail"]
            same = detail["request"] == asked and approval.expect in (None, detail["result"]["digest"])
            if not same or not _same_period(store, selection, first):
                raise ReferenceUsed(first)
            return _applied(detail["result"], first, repeated=True)
        return None

    def attempt(catalog: Catalog) -> dict[str, Any]:
        if done := repeat():
            return done
        try:
            change = planned(catalog)
            if approval.expect not in (None, change.result["digest"]):
                raise SetChanged
        except InvalidInput:
            if done := repeat():  # the same request, sent twice, has committed while this one was planned
                return done
            raise
        detail = {
            "request": asked,
            "selection": _described(selection, Masking.of(catalog)),
            "eventgate": __version__,
            "result": change.result,
        }
        entry = {"action": action, "reference": approval.reference, "actor": approval.actor, "note": approval.note}
        rows = {**change.rows, "audit": [entry | {"detail": json.dumps(detail)}]}
        time = store.commit(
            catalog,
            rows,
            after=change.after,
            statements=change.statements,
            untouched_since=partial(_untouched, store, change),
            last=True,
        )
        return _applied(change.result, entry | {"at": time}, repeated=False)

    applied = store.transact(attempt)
    return applied | {"dataflowUnawareUntil": _unaware_until(store), "balanced": _balanced(store, selection)}


def _balanced(store: Store, selection: Selection) -> bool | None:
    """None if it cannot be told cheaply. The change is committed, so `--max-bytes` must not fail it now."""
    narrow = store.capabilities.bills_bytes and not store.catalog().settled
    try:
        return store_status(store, Scope(since=selection.since if narrow else None), exact=False)["balanced"]
    except InvalidInput:
        return None
    except RunFailed as error:
        if "bytes billed" not in str(error):
            raise
        return None


def _untouched(store: Store, change: PlannedChange, catalog: Catalog) -> bool:
    """Another change may have used the reference, or erased what this one copies. Recovered rows look old."""
    if change.event_ids is None:
        return False
    since = catalog.committed_at and catalog.committed_at + timedelta(microseconds=1)
    with store.connected():
        if store.audit.entries(actions=(*_ACTIONS, "recovered-row"), since=since, limit=1):
            return False
        return not len(store.history.touched_since(catalog, change.event_ids, by_duplicates=True))


def _unaware_until(store: Store) -> datetime | None:
    """Until when a running job may judge by what it remembers, and not by a change made now."""
    return max((datetime.now(UTC) + job.remembers for job in store.runs.dataflow_jobs() if job.active), default=None)


def _applied(result: dict[str, Any], entry: Mapping[str, Any], *, repeated: bool) -> dict[str, Any]:
    who = {"reference": entry["reference"], "actor": entry["actor"], "appliedAt": entry["at"]}
    return {"applied": True, "repeated": repeated, **who, **result}


def _described(selection: Selection, masking: Masking) -> dict[str, Any]:
    given = asdict(selection) | {"events": [masking.event_id(event) for event in selection.events]}
    given["search"] = selection.search and masking.event_id(selection.search)
    return {name: value.isoformat() if isinstance(value, datetime) else value for name, value in given.items() if value}


def _same_period(store: Store, selection: Selection, first: Mapping[str, Any]) -> bool:
    """`--since 2h` is a later time on each try. It is the same set if no record lay between the two times."""
    for name in ("since", "until"):
        then, now = first["detail"]["selection"].get(name), getattr(selection, name)
        if bool(then) != bool(now):
            return False
        if then and datetime.fromisoformat(then) != now:
            start, end = sorted([datetime.fromisoformat(then), now])
            between = replace(selection, since=start, until=end)
            if store.rejections.exist(between, as_of=first["at"] - timedelta(microseconds=1)):
                return False
    return True


def already_settled(store: Store, record_ids: pa.Array, usable: Sequence[str]) -> list[str]:
    """Those of the named records whose state is not `usable`. Refuses an unknown id, and a list with nothing usable."""
    if not len(record_ids):
        return []
    named = record_ids.unique()
    found = store.states.of_records(pa.table({"record_id": named}))
    if len(unknown := named.filter(pc.invert(pc.is_in(named, found["record_id"].cast(pa.string()).combine_chunks())))):
        raise UnknownRecord(unknown[0].as_py())
    settled = found.filter(pc.invert(pc.is_in(found["state"], pa.array(usable))))
    if len(settled) == len(found):
        raise AlreadySettled(settled["record_id"][0].as_py(), settled["state"][0].as_py())
    return settled["record_id"].to_pylist()
