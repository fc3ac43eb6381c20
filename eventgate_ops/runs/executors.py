"""What each kind of run asks for, and how it is tried again. A Dataflow job has no executor: it is never restarted."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from eventgate.contract import Contract
from eventgate.contract.model import restore_contract
from eventgate.store import Store, open_store
from eventgate.store.run_records import Run
from eventgate.support import locations
from eventgate.support.errors import InvalidInput
from eventgate.support.run_ids import new_run_id
from eventgate.support.utf8 import storable_path
from eventgate_ops.runs.queue import Executor

if TYPE_CHECKING:
    from eventgate.batch.job import RunOutcome


def gate_run(
    inputs: Sequence[str],
    contract: Contract | None,
    workers: int | None,
    max_bytes: int | None,
    envelope: str | None = None,
) -> Run:
    """A contract that was given is pinned, so that a retry judges by the same text. None means the store's."""
    if contract:
        storable_path(contract.origin)
    names = [os.fsencode(locations.absolute(pattern)).decode("latin-1") for pattern in inputs]  # any bytes, as JSON
    pinned = contract and [contract.text, contract.origin, contract.includes]
    request: dict[str, Any] = {"inputs": names, "contract": pinned, "workers": workers, "maxBytes": max_bytes}
    request |= {"envelope": envelope} if envelope else {}
    return Run(new_run_id("run"), "gate", request | {"pinnedAt": pinned and datetime.now(UTC).isoformat()})


def report_run(
    output: str, expected: int | None, as_of: datetime | None, since: datetime | None, max_bytes: int | None
) -> Run:
    times = {"as_of": as_of and as_of.isoformat(), "since": since and since.isoformat()}
    request = {"output": locations.absolute(output), "expected": expected, "times": times, "maxBytes": max_bytes}
    return Run(new_run_id("report"), "report", request)


def contract_of(store: Store, run: Run) -> Contract:
    return restore_contract(*pinned) if (pinned := run.request.get("contract")) else store.catalog().default_contract


def _contract_read_at(run: Run) -> datetime:
    if pinned_at := run.request.get("pinnedAt"):
        return datetime.fromisoformat(pinned_at)
    # The first release noted no time with a pinned contract.
    return run.changes[0].at if run.request["contract"] else datetime.now(UTC)


def _limited(store: Store, run: Run) -> Store:
    return open_store(store.address, max_bytes=run.request["maxBytes"])


def gate(store: Store, run: Run, *, dry_run: bool = False) -> "RunOutcome":
    from eventgate_ops.ingest.allocator import keep_freed_memory
    from eventgate_ops.ingest.files import run_files

    keep_freed_memory()
    inputs = [os.fsdecode(name.encode("latin-1")) for name in run.request["inputs"]]
    attempt, workers = 1 if dry_run else run.last.attempt, run.request["workers"]
    read_at = _contract_read_at(run)
    contract = contract_of(store, run)
    if contract.secret and not dry_run:
        store.catalog().secret(contract)  # before the input is read
    return run_files(
        inputs,
        contract,
        _limited(store, run),
        run_id=run.run_id,
        attempt=attempt,
        dry_run=dry_run,
        workers=workers,
        contract_read_at=read_at,
        envelope="envelope" in run.request,
    )


def write_report(store: Store, run: Run) -> dict[str, Any]:
    from eventgate_ops.inspection import note, report

    times = {name: time and datetime.fromisoformat(time) for name, time in run.request["times"].items()}
    store.existing()
    found = report.report(_limited(store, run), expected=run.request["expected"], **times)
    try:
        note.write(found, run.request["output"])
    except (PermissionError, FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise InvalidInput(f"cannot write {run.request['output']}: {error.strerror}; give another --output") from error
    return found


EXECUTORS: dict[str, Executor] = {"gate": gate, "report": write_report}
