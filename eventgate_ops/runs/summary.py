"""Runs as plain data, for `--json` and the console."""

from collections.abc import Iterable
from typing import Any

from eventgate.store.run_records import Run


def summaries(runs: Iterable[Run]) -> list[dict[str, Any]]:
    """Newest first."""
    return sorted(map(summary, runs), key=lambda run: run["updatedAt"], reverse=True)


def summary(run: Run) -> dict[str, Any]:
    failures = [change for change in run.changes if change.error]
    return {
        "runId": run.run_id,
        "kind": run.kind,
        "state": run.last.state,
        "attempts": run.last.attempt,
        "retriesUsed": max(0, run.last.retries - (run.last.state == "retrying")),
        "updatedAt": run.last.at,
        "nextAttemptAt": run.last.due,
        "errors": [
            f"[attempt {change.attempt}] [after {change.at:%Y-%m-%dT%H:%M:%SZ}] {change.error}" for change in failures
        ],
        "files": run.detail.get("files") or _inputs(run),
        "detail": run.detail,
    }


def _inputs(run: Run) -> list[str]:
    """What a run that has loaded nothing was given. The request holds each name's bytes as Latin-1."""
    return [name.encode("latin-1").decode(errors="replace") for name in run.request.get("inputs", ())]
