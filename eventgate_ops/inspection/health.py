"""Whether a feed is as its contract expects, and whether the store needs a person. It reads no value of a record."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from eventgate.contract import Contract
from eventgate.contract.spec import ExpectSpec
from eventgate.store import Scope, Store
from eventgate.store.questions.arrival_times import Received
from eventgate.store.run_records import FAILED, Run
from eventgate.support.durations import parse_duration
from eventgate.support.errors import InvalidInput
from eventgate.support.record_limits import RecordLimit
from eventgate_ops.inspection.status import status_and_pending
from eventgate_ops.render.text import cell_text

Problem = dict[str, Any]

_RUNS_NAMED = 3
_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


def health(
    store: Store,
    runs: Iterable[Run],
    *,
    contract: Contract | None = None,
    at: datetime | None = None,
    exact: bool = False,
) -> dict[str, Any]:
    """What `health --json` prints. A `contract` stands in for the store's with its `expect` and `resolve_within`."""
    now = datetime.now(UTC)
    with store.reading():
        if contract and contract.name != (own := store.existing().contract.name):
            raise InvalidInput(f"{store.address} serves {own}, not {contract.name}; give that contract, or none")
        scope = Scope(as_of=at if at and at < now else None)
        status, pending = status_and_pending(store, scope, exact=exact, at=at, due_by=contract)
        return health_from(store, status, pending, runs, contract or store.schema.contract_as_of(scope.as_of), at)


def health_from(
    store: Store,
    status: dict[str, Any],
    pending: dict[str, Any],
    runs: Iterable[Run],
    contract: Contract,
    at: datetime | None = None,
) -> dict[str, Any]:
    """For a caller that has the status already."""
    moment, expect = at or datetime.now(UTC), contract.spec.expect or ExpectSpec()
    last = status["lastReceivedAt"]
    # The status may be of a range, or of what had been judged by then; and one time in the future would hide a silence.
    if at or last is None or last > moment:
        last = store.arrival_times.last(Scope(), until=moment)
    start = moment - min(parse_duration(expect.per), moment - _EARLIEST)
    counted = expect.min_records is not None or expect.max_rejected is not None
    received = store.arrival_times.between(start, moment) if counted else None
    problems = [
        *_of_freshness(expect, last, moment),
        *(_of_volume(expect, received) if received else ()),
        *_of_pending(contract, pending),
        *_of_balance(store, status, start, at),
        *_of_runs(runs, at),
    ]
    return {
        "healthy": not problems,
        "problems": problems,
        "at": moment,
        "lastReceivedAt": last,
        "per": expect.per if received else None,
        "receivedRecords": received.records if received else None,
        "rejectedRecords": received.rejected if received else None,
        "hasExpectations": bool(counted or expect.fresh_within),
        **{key: status[key] for key in ("settledAt", "store", "contract", "contractVersion")},
    }


def _problem(code: str, message: str, **facts: Any) -> Problem:
    return {"code": code, "message": message, **facts}


def _of_freshness(expect: ExpectSpec, last: datetime | None, moment: datetime) -> Iterator[Problem]:
    within = expect.fresh_within
    if within and (moment - last if last else timedelta.max) > parse_duration(within):
        found = f"The last record was received at {cell_text(last)}" if last else "No record has been received"
        yield _problem("stale", f"{found}; one is expected every {within}.")


def _of_volume(expect: ExpectSpec, received: Received) -> Iterator[Problem]:
    records, rejected = received
    if records < (expect.min_records or 0):
        message = (
            f"Records received in the last {expect.per}: {records:,}; at least {expect.min_records:,} are expected."
        )
        yield _problem("low-volume", message, records=records)
    if expect.max_rejected is not None and not RecordLimit.parse(str(expect.max_rejected)).allows(rejected, records):
        found = f"Records rejected in the last {expect.per}: {rejected:,} of {records:,} ({rejected / records:.1%})"
        yield _problem("rejected-share", f"{found}; at most {expect.max_rejected} are expected.", records=rejected)


def _of_pending(contract: Contract, pending: dict[str, Any]) -> Iterator[Problem]:
    if overdue := pending["overdue"]:
        owners = [line["owner"] for line in pending["owners"] if line["overdue"] and line["owner"]]
        whose = f" They are for {', '.join(owners)}." if owners else ""
        message = f"Rejections open for longer than {contract.spec.resolve_within}: {overdue:,}.{whose}"
        yield _problem("overdue", message, records=overdue, owners=owners)


def _of_balance(store: Store, status: dict[str, Any], start: datetime, at: datetime | None) -> Iterator[Problem]:
    # A running job writes a window's rows before its counts, so then only each window's own balance says anything.
    if status["balanced"] is not True:
        if any(job.active for job in store.runs.dataflow_jobs(at)):
            unbalanced = any(run.unbalanced for run in store.integrity.counted(Scope(at, start)))
        else:
            unbalanced = status["balanced"] is False
        if unbalanced:
            yield _problem("unbalanced", "The counts do not balance. `eventgate verify` names the gap.")
    if refused := status["writeFailures"]:
        message = f"Rows that BigQuery refused: {refused:,}. `eventgate recover` writes them again."
        yield _problem("write-failures", message, records=refused)


def _of_runs(runs: Iterable[Run], at: datetime | None) -> Iterator[Problem]:
    states = {run.run_id: [change.state for change in run.changes if not at or change.at <= at] for run in runs}
    if failed := sorted(run_id for run_id, so_far in states.items() if so_far and so_far[-1] in FAILED):
        more = f" and {len(failed) - _RUNS_NAMED:,} more" if failed[_RUNS_NAMED:] else ""
        message = f"Failed runs, which stored nothing: {', '.join(failed[:_RUNS_NAMED])}{more}."
        yield _problem("run-failed", message, runs=failed)
