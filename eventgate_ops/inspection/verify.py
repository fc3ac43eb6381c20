"""Compares the layers of a store: run records, counts, tables and views. It repairs nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from eventgate.store import Scope, Store
from eventgate.store.questions.integrity import Oddity
from eventgate.store.questions.runs import job_of
from eventgate_ops.inspection.status import store_status

_COUNTED = {"accepted": "accepted", "duplicate": "duplicates", "rejected": "rejected"}
_DATAFLOW = "the Dataflow jobs"
_RESTORE = "eventgate never removes rows: find who changed the tables, and restore them from a backup or by time travel"
_EVERY = 1_000_000
# code: (what the records are, what to do)
_ODDITIES = {
    "record-twice": (
        "records have more than one state",
        "find who wrote to the tables, and remove the rows that eventgate did not write",
    ),
    "event-twice": (
        "events are accepted more than once",
        "discard the wrong record with `eventgate discard --record ID`",
    ),
    "accepted-without-event": ("accepted records have no row in `events`", _RESTORE),
    "duplicate-of-withdrawn": (
        "duplicates copy a value that was withdrawn, or that is not in the store",
        "close them with `eventgate discard --record ID`; if the value is right, have it resent",
    ),
    "record-id-reused": (
        "record ids have two publish times, so the views show only the first message of each",
        "a topic was recreated, or a second one feeds this store; the later messages are in the tables under the "
        "views, so publish them again, and give each topic a store of its own",
    ),
    "resolution-without-verdict": ("resolved records have lost their first verdict", _RESTORE),
}


@dataclass(frozen=True)
class Gap:
    code: str
    message: str
    action: str


def verify(store: Store, since: datetime | None = None) -> dict[str, Any]:
    """With `since`, only run records, counts and tables are compared: a range would cut through event groups."""
    with store.reading():
        problems = store.schema.mismatches(store.existing().contract, writing=False)
        gaps = [Gap("schema", *problem.rsplit("; ", 1)) for problem in problems]
        if not gaps:
            gaps = [*_of_runs(store, since), *_described(store.integrity.reused_ids(Scope(since=since)))]
            gaps += [] if since else [*_of_views(store), *_of_audit(store)]
            gaps += _of_erasures(store)
    return {"ok": not gaps, "gaps": [asdict(gap) for gap in gaps]}


def _of_runs(store: Store, since: datetime | None) -> Iterator[Gap]:
    jobs = store.runs.dataflow_jobs()
    launched = {job.run_id for job in jobs}

    def owner(run_id: str) -> str:
        """After an update in place, one job counts a window that the next writes, so they are compared as one."""
        return _DATAFLOW if job_of(run_id) in launched else run_id

    if since:  # from the start of a window, so that none is cut
        since = store.integrity.window_start(since) or since
    scope = Scope(since=since)
    windows = store.integrity.counted(scope)
    counted: dict[str, Counter[str]] = defaultdict(Counter)
    for one in windows:
        counted[owner(one.run_id)].update(one.counts.numbers(), unbalanced=one.unbalanced)
    closed_at = max((one.closed_at for one in windows if owner(one.run_id) == _DATAFLOW), default=None)

    written: dict[str, Counter[str]] = defaultdict(Counter)
    running = any(job.active for job in jobs)
    for rows in store.integrity.written(scope, recent_from=closed_at):
        in_open_window = rows.recent if running and owner(rows.run_id) == _DATAFLOW else 0
        written[owner(rows.run_id)][_COUNTED[rows.state]] += rows.records - in_open_window
    # `stream` starts a window when it pulls, so its records may have been published before a range that holds it.
    # So may those of a run over messages.
    records = store.runs.recorded()
    backfills = {run_id for run_id, record in records.items() if "envelope" in record.detail}
    left_out = store.runs.streams() | backfills if since else set()
    for run in sorted((counted.keys() | written.keys()) - left_out):
        yield from _of_run(run, counted[run], written[run])
    for run_id, record in records.items():
        if record.last.state == "dead-letter":
            action = f"see `eventgate runs show {run_id}`, mend the cause, then `eventgate runs requeue {run_id}`"
            yield Gap("run-failed", f"{run_id} failed and is not retried", action)
        recorded = record.detail.get("counts")
        if record.kind == "gate" and recorded and not since and +Counter(recorded) != _numbers(counted[run_id]):
            yield Gap("run-record", f"the record of {run_id} does not agree with its row of `metrics`", _RESTORE)


def _numbers(counted: Counter[str]) -> Counter[str]:
    return +Counter({key: value for key, value in counted.items() if key != "unbalanced"})


def _of_run(run: str, counted: Counter[str], written: Counter[str]) -> Iterator[Gap]:
    lost = "if a job was cancelled, seek the subscription back to before then; otherwise verify again after a window"
    action = lost if run == _DATAFLOW else _RESTORE
    if counted["unbalanced"]:
        yield Gap("window-unbalanced", f"{counted['unbalanced']:,} windows of {run} do not balance", action)
    if differing := [name for name in _COUNTED.values() if counted[name] != written[name]]:
        missing = sum(counted[name] - written[name] for name in differing)
        found = ", ".join(f"{counted[name]:,} {name} counted and {written[name]:,} stored" for name in differing)
        if 0 < missing <= counted["write_failures"]:
            yield Gap("write-failures", f"BigQuery refused rows of {run}: {found}", "run `eventgate recover`")
        else:
            yield Gap("rows-missing" if missing > 0 else "rows-uncounted", f"{run}: {found}", action)


def _described(oddities: Iterator[Oddity]) -> Iterator[Gap]:
    for code, records, first_ids in oddities:
        message, action = _ODDITIES[code]
        yield Gap(code, f"{records:,} {message}: {', '.join(first_ids)}", action)


def _of_views(store: Store) -> Iterator[Gap]:
    yield from _described(store.integrity.oddities())
    status = store_status(store)
    if status["balanced"] is False and not any(job.active for job in store.runs.dataflow_jobs()):
        action = "deal with the other gaps; if there are none, `eventgate setup` defines the views again"
        yield Gap("store-unbalanced", f"the states do not add up to the {status['inputRecords']:,} received", action)


def _of_audit(store: Store) -> Iterator[Gap]:
    resolved: dict[str, Counter[str]] = defaultdict(Counter)
    for row in store.integrity.resolved():
        resolved[row.reference][row.state] = row.records
    keys = {"accepted": "acceptedEvents", "duplicate": "duplicateRecords", "discarded": "discardedRecords"}
    changes = store.audit.entries(actions=["replay", "discard"], limit=_EVERY)
    entries = {entry["reference"] or "": entry for entry in changes}
    for reference in sorted(entries.keys() | resolved.keys()):
        result = entries[reference]["detail"]["result"] if reference in entries else None
        resolved[reference]["duplicate"] -= (result or {}).get("restatedDuplicates", 0)
        if result is None or any(result.get(key, 0) != resolved[reference][state] for state, key in keys.items()):
            yield Gap("audit", f"`audit` and `resolutions` do not agree on {reference}", _RESTORE)


def _of_erasures(store: Store) -> Iterator[Gap]:
    action = "unless it is still running, repeat it; any other `eventgate erase --apply` finishes it too"
    for reference in store.audit.owed_purges():
        yield Gap("purge-owed", f"the erasure {reference} has not finished, so files may still hold its values", action)
