"""The present state of a store, in the counts of the promise."""

from collections import Counter
from datetime import datetime
from typing import Any

from eventgate.contract import Contract
from eventgate.judging.counts import Counts
from eventgate.store import Scope, Selection, Store
from eventgate_ops.inspection.pending import summary


def store_status(store: Store, scope: Scope | None = None, *, exact: bool = True) -> dict[str, Any]:
    """What `status --json` prints."""
    return status_and_pending(store, scope or Scope(), exact=exact)[0]


def status_and_pending(
    store: Store, scope: Scope, *, exact: bool, at: datetime | None = None, due_by: Contract | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The status, and the summary of the open rejections that it rests on. Unless `exact`, it may go by a settling.

    `at` and `due_by` are another moment and another contract for what is overdue.
    """
    with store.reading():
        contract = store.schema.contract_as_of(scope.as_of)
        settled = None if exact or scope != Scope() else store.settled.scope(store.existing())
        selection = Selection(since=scope.since)
        pending = summary(store, selection, as_of=scope.as_of or at, contract=due_by or contract, settled=settled)
        last_received = store.arrival_times.last(scope)
        if settled:
            states, disputed, again = store.settled.counts(settled, pending["openRecords"])
            arrivals = store.states.arrivals(scope, again)
        else:
            states, disputed = store.states.count(scope, pending["openRecords"])
            arrivals = store.states.arrivals(scope)
        variants = {"variants": _variants(store, contract, None if settled else scope)} if contract.cases else {}
    counts = Counts(
        received=arrivals.received,
        accepted=states.accepted,
        duplicates=states.duplicate,
        rejected=states.rejected,
        redelivered=arrivals.redelivered,
        reasons=sum((Counter({group["reason"]: group["records"]}) for group in pending["groups"]), Counter()),
    )
    accounted = sum(states) + arrivals.redelivered + arrivals.unwritten
    # Counts are kept by window, and `since` may cut through one.
    known = counts.received == accounted or bool(arrivals.windows and not scope.since)
    # Rows since a settling may be written late or twice, which only the next one sorts out.
    checked = counts.received == accounted or (known and not (settled and store.settled.is_behind()))
    status = counts.summary() | {
        "inputRecords": counts.received if known else None,
        "discardedRecords": states.discarded,
        "disputedEvents": disputed,
        "writeFailures": arrivals.unwritten,
        "balanced": counts.received == accounted if checked else None,
        "lastReceivedAt": last_received,
        "oldestPendingAt": pending["oldestAt"],
        "settledAt": pending["settledAt"],
        "durablyStored": True,
        "store": store.address,
        "contract": contract.name,
        "contractVersion": contract.version,
    }
    return status | variants, pending


def _variants(store: Store, contract: Contract, scope: Scope | None) -> dict[str, dict[str, int | None]]:
    """Without a scope the counts are unknown: a settling keeps none for each case."""
    counted = store.states.by_case(store.existing(), scope) if scope else (None, None)
    return {
        case.value: {
            key: None if counts is None else counts.get(case.name, 0)
            for key, counts in zip(("acceptedEvents", "quarantinedRecords"), counted, strict=True)
        }
        for case in contract.cases
    }
