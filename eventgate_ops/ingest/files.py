"""A run over files, from names to an outcome."""

import io
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from datetime import UTC, datetime

from eventgate.batch.commit import commit_run
from eventgate.batch.job import FileRun, RunOutcome
from eventgate.batch.judged_run import judge_directly
from eventgate.contract import Contract
from eventgate.formats.files import InputFile, find_files, plan_file
from eventgate.store import Store
from eventgate.support.errors import as_failure
from eventgate.support.scratch import scratch_folder
from eventgate_ops.ingest.progress import progress_bar

LARGE_BYTES = 256 << 20
"""Below this, more workers gain less time than it takes to import Beam."""
_MAX_DEFAULT_WORKERS = 4


def run_files(
    patterns: Sequence[str],
    contract: Contract,
    store: Store,
    *,
    run_id: str,
    attempt: int = 1,
    dry_run: bool = False,
    workers: int | None = None,
    contract_read_at: datetime | None = None,
    envelope: bool = False,
) -> RunOutcome:
    read_at = contract_read_at or datetime.now(UTC)
    with scratch_folder() as staging, progress_bar(staging) as expect:
        files = [plan_file(contract, location, scratch=staging, envelope=envelope) for location in find_files(patterns)]
        expect(contract, files)
        size = sum(file.size for file in files)
        workers = workers or (min(_cores(), _MAX_DEFAULT_WORKERS) if size >= LARGE_BYTES else 1)
        job = FileRun(
            contract, store, run_id, staging, dry_run, attempt=attempt, contract_read_at=read_at, envelope=envelope
        )
        return _run_directly(job, files) if workers == 1 else _run_on_beam(job, files, workers)


def _run_directly(job: FileRun, files: Sequence[InputFile]) -> RunOutcome:
    try:
        return commit_run(judge_directly(job, files))
    except Exception as error:
        if (failure := as_failure(error)) is error:
            raise
        raise failure from error


def _run_on_beam(job: FileRun, files: Sequence[InputFile], workers: int) -> RunOutcome:
    with _only_own_warnings():
        from eventgate_ops.ingest.launcher import run_locally

        return run_locally(job, files, workers=workers)


@contextmanager
def _only_own_warnings() -> Iterator[None]:
    """Beam logs and prints each failure with its traceback, and the command reports it in one line."""
    handlers = {logging.getLogger("eventgate"): logging.StreamHandler(), logging.getLogger(): logging.NullHandler()}
    for logger, handler in handlers.items():
        logger.addHandler(handler)
    try:
        with redirect_stderr(io.StringIO()):
            yield
    finally:
        for logger, handler in handlers.items():
            logger.removeHandler(handler)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
