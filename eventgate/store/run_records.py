"""A run, as the list of its changes of state."""

import json
from datetime import datetime
from typing import Any, Literal

import msgspec

State = Literal["running", "retrying", "dead-letter", "requeued", "cancelled", "succeeded", "launched"]
FAILED = ("retrying", "dead-letter", "requeued")
"""The states of a run that has failed, and has neither succeeded since nor been given up."""


class Transition(msgspec.Struct, frozen=True, omit_defaults=True):
    state: State
    attempt: int
    at: datetime
    error: str | None = None
    retries: int = 0
    """Those used since the run began or was requeued."""
    due: datetime | None = None


class Run(msgspec.Struct):
    run_id: str
    kind: str
    request: dict[str, Any]
    """What is needed to try it again."""
    changes: list[Transition] = []
    detail: dict[str, Any] = {}
    """What a run that succeeded, or a job that was launched, says of itself."""

    @property
    def last(self) -> Transition:
        return self.changes[-1]

    def add(self, changes: list[Transition]) -> None:
        """Success is final, and short of it a cancellation, whatever the clocks of different machines say."""
        self.changes = sorted(
            {*self.changes, *changes},
            key=lambda c: (c.state == "succeeded", c.state == "cancelled", c.attempt, _ORDER[c.state]),
        )

    def row(self, change: Transition) -> dict[str, Any]:
        detail = {"request": self.request, "retries": change.retries, "due": change.due}
        row = {"run_id": self.run_id, "kind": self.kind, "state": change.state, "attempt": change.attempt}
        return row | {"error": change.error, "started_at": change.at, "detail": msgspec.json.encode(detail).decode()}


_ORDER = {"launched": 0, "running": 0, "retrying": 1, "dead-letter": 2, "requeued": 3, "cancelled": 4, "succeeded": 5}


def runs_from(rows: list[dict[str, Any]]) -> dict[str, Run]:
    """From rows of the `runs` table."""
    runs: dict[str, Run] = {}
    for row in rows:
        detail = json.loads(row["detail"] or "{}")
        run = runs.setdefault(row["run_id"], Run(row["run_id"], row["kind"], {}))
        run.request = detail.pop("request", run.request)
        retries, due = detail.pop("retries", 0), detail.pop("due", None)
        run.add(
            [
                Transition(
                    row["state"],
                    row["attempt"],
                    row["started_at"],
                    row["error"],
                    retries,
                    due and datetime.fromisoformat(due),
                )
            ]
        )
        run.detail |= detail
    return runs
