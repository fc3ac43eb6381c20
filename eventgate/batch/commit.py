"""The last step of a run: all of its rows in one transaction."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa

from eventgate import __version__
from eventgate.batch.job import RunOutcome
from eventgate.batch.judged_run import JudgedRun
from eventgate.batch.plan import stored_path
from eventgate.judging.rows import verdict_tables
from eventgate.store import Catalog, Rows
from eventgate.support.staging import read_all


def commit_run(run: JudgedRun) -> RunOutcome:
    """Safe to repeat: a run that has committed finds its own counts in the store."""
    job = run.job

    def attempt(catalog: Catalog) -> RunOutcome:
        nonlocal run
        with job.store.connected():
            moved = catalog.exists and catalog.head != run.stored.catalog.head
            if moved and (counts := job.store.history.window_counts(job.run_id, job.started_at)):
                return replace(run.outcome(), counts=counts)
            run = run.caught_up(catalog)
        outcome = run.outcome()
        if outcome.loaded:
            before = run.stored.catalog
            after = before.admit(job.contract, job.contract_read_at)
            rows = _rows(run, outcome, after)
            job.store.commit(before, rows, after=after, untouched_since=run.untouched_since, last=True)
        return outcome

    return run.outcome() if job.dry_run else job.store.transact(attempt)


def _rows(run: JudgedRun, outcome: RunOutcome, catalog: Catalog) -> dict[str, Rows]:
    job, plan = run.job, run.plan
    detail = {
        "files": outcome.loaded,
        "sources": {
            file.hash: {"path": stored_path(file), "continues": plan.continues.get(file.hash)} for file in plan.files
        },
        **({"envelope": "pubsub"} if job.envelope else {}),
        "contractVersion": job.contract.version,
        "lookups": plan.lookups,
        "eventgate": __version__,
        "counts": outcome.counts.numbers(),
    }
    state = {"run_id": job.run_id, "kind": "gate", "state": "succeeded", "attempt": job.attempt}
    rows: dict[str, Rows] = {
        "metrics": [outcome.counts.metrics_row(job.run_id, job.started_at, datetime.now(UTC))],
        "runs": [state | {"detail": json.dumps(detail), "started_at": job.started_at}],
        "files": [{"sha256": one.hash, "name": one.name, "size": one.size, "run_id": job.run_id} for one in plan.files],
    }
    for name, table in verdict_tables(job.contract, catalog.stored_as(job.contract)).items():
        if files := [part.locations[name] for part in run.staged if name in part.locations]:
            rows[name] = _reader(table.schema(stamped=False), files)
    return rows


def _reader(schema: pa.Schema, files: Sequence[str]) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_batches(schema, (batch.rename_columns(schema.names) for batch in read_all(files)))
