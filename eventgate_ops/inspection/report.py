"""The facts of the decision note: can this delivery be published?"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from eventgate.contract import Contract
from eventgate.store import Catalog, Scope, Selection, Store
from eventgate.store.run_records import FAILED
from eventgate.support.durations import parse_duration
from eventgate_ops.inspection.pending import summary
from eventgate_ops.inspection.status import store_status
from eventgate_ops.render.masking import Masking


def report(
    store: Store, *, expected: int | None = None, as_of: datetime | None = None, since: datetime | None = None
) -> dict[str, Any]:
    """`expected` is the number of records that the producer says it published. The same `asOf` repeats the answer."""
    with store.reading():
        catalog = store.existing()
        as_of = as_of or store.repeatable_now(catalog)
        scope, contract = Scope(as_of, since), store.schema.contract_as_of(as_of)
        status = store_status(store, scope)
        pending = summary(store, Selection(since=since), as_of=as_of, contract=contract)
        totals = list(_totals(store, catalog, scope, as_of))
        missing = store.rejections.without_evidence(scope) if pending["openRecords"] else 0
        runs = [run for run in store.runs.recorded(scope).values() if run.kind == "gate"]
        failed = [{"runId": run.run_id, "state": run.last.state} for run in runs if run.last.state in FAILED]
        running = [job.run_id for job in store.runs.dataflow_jobs(as_of) if job.active]
    open_days = sorted({line["day"].isoformat() for line in totals if line["provisional"]})
    causes = {
        f"The Dataflow job {', '.join(running)} may have a window open.": running,
        f"Records may still arrive for {', '.join(open_days)}.": open_days,
        "The counts do not balance; `eventgate verify` names the gaps.": status["balanced"] is False,
        "Rows that BigQuery refused are waiting for `eventgate recover`.": status["writeFailures"],
        f"Runs have failed and stored nothing: {', '.join(run['runId'] for run in failed)}.": failed,
    }
    arrived = None if status["inputRecords"] is None else status["inputRecords"] - status["redeliveredRecords"]
    shortfall = None if expected is None or arrived is None else expected - arrived
    summed = catalog.contract.totals_sum
    return status | {
        "asOf": as_of,
        "since": since,
        "expectedRecords": expected,
        "neverArrived": None if shortfall is None else max(shortfall, 0),
        "beyondExpected": None if shortfall is None else max(-shortfall, 0),
        "totalsOf": summed.name if summed else None,
        "totals": totals,
        "pending": pending,
        "resolveWithin": contract.spec.resolve_within,
        "missingEvidence": missing,
        "failedRuns": failed,
        "provisional": any(causes.values()),
        "provisionalBecause": [cause for cause, applies in causes.items() if applies],
        "approver": contract.spec.approver,
    }


def shortcomings(found: dict[str, Any]) -> list[str]:
    """In words, the records of a report that are missing or pending."""
    unknown = found["expectedRecords"] is not None and found["neverArrived"] is None
    causes = {
        f"Records that never arrived: {found['neverArrived'] or 0:,}.": found["neverArrived"],
        "The number received is unknown here, so records may be missing.": unknown,
        f"Records that are pending: {found['quarantinedRecords']:,}.": found["quarantinedRecords"],
        f"Rows that BigQuery refused: {found['writeFailures']:,}.": found["writeFailures"],
        "The counts do not balance.": found["balanced"] is False,
        f"Runs that failed and stored nothing: {len(found['failedRuns']):,}.": found["failedRuns"],
    }
    return [cause for cause, applies in causes.items() if applies]


def _totals(store: Store, catalog: Catalog, scope: Scope, now: datetime) -> Iterator[dict[str, Any]]:
    contract, masking = catalog.contract, Masking.of(catalog)
    summed, dated = contract.totals_sum, contract.event_time
    hidden = dated is not None and masking.hides(dated)
    for line in store.events.totals(catalog, scope):
        yield {
            "day": masking.value(dated, line.day) if dated else None,
            "by": {field.name: masking.value(field, value) for field, value in line.by.items()},
            "disputed": line.disputed,
            "events": line.events,
            "sum": masking.value(summed, summed.amount(line.sum)) if summed and line.sum is not None else None,
            "provisional": not hidden and _still_open(contract, line.day, now),
        }


def _still_open(contract: Contract, day: date | None, now: datetime) -> bool:
    totals = contract.spec.totals
    if day is None or totals is None:
        return False
    wait = parse_duration(totals.final_after) if totals.final_after else timedelta()
    return day >= (now - wait).astimezone(ZoneInfo(totals.timezone)).date()
