"""The runs and the Dataflow jobs that have written to the store."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from eventgate.store.questions.parts import Questions
from eventgate.store.run_records import Run, runs_from
from eventgate.store.scope import Scope

_LAUNCHES = "SELECT run_id, detail, recorded_at FROM {runs} WHERE kind = 'dataflow' AND state = 'launched'"
_LAST_COUNTED = "SELECT run_id, MAX(recorded_at) AS counted_at FROM {metrics} GROUP BY run_id"
_RECORDED_OR_LOADED = "SELECT run_id FROM {runs} UNION DISTINCT SELECT run_id FROM {files}"
_PAUSE = "SELECT action FROM {audit} WHERE action IN ('runs-pause', 'runs-resume') ORDER BY recorded_at DESC LIMIT 1"


@dataclass(frozen=True)
class DataflowJob:
    run_id: str
    remembers: timedelta
    """Its memory and one window."""
    seen_at: datetime
    """Its launch or its latest count."""
    active: bool
    """It was launched or counted a window within that time. Otherwise it has ended, or has nothing left in memory."""
    contract_version: int | None = None


def job_of(run_id: str) -> str:
    """A count that came late is filed under `<run id>/late-<n>`."""
    return run_id.partition("/late-")[0]


class Runs(Questions):
    def recorded(self, scope: Scope | None = None) -> dict[str, Run]:
        """Runs over files, failed reports and Dataflow jobs, in order of id."""
        return runs_from(self._database.rows("SELECT * FROM {runs} ORDER BY run_id", scope=scope or Scope()))

    def streams(self) -> set[str]:
        """The runs of `stream`, which leave counts and nothing else. A run over files leaves two more traces."""
        others = {row["run_id"] for row in self._database.rows(_RECORDED_OR_LOADED)}
        counted = (row["run_id"] for row in self._database.rows("SELECT DISTINCT run_id FROM {metrics}"))
        return {run_id for run_id in counted if job_of(run_id) not in others}

    def paused(self) -> bool:
        return self._database.rows(_PAUSE) == [{"action": "runs-pause"}]

    def dataflow_jobs(self, as_of: datetime | None = None) -> list[DataflowJob]:
        database = self._database
        launches = database.rows(_LAUNCHES, scope=Scope(as_of)) if database.capabilities.takes_dataflow_jobs else []
        counted = database.rows(_LAST_COUNTED, scope=Scope(as_of)) if launches else []
        jobs = []
        for launch in launches:
            detail, run_id = json.loads(launch["detail"]), launch["run_id"]
            remembers = timedelta(seconds=detail["memorySeconds"] + detail["windowSeconds"])
            times = (row["counted_at"] for row in counted if job_of(row["run_id"]) == run_id)
            seen = max([launch["recorded_at"], *times])
            active = seen + remembers > (as_of or datetime.now(UTC))
            jobs.append(DataflowJob(run_id, remembers, seen, active, detail.get("contractVersion")))
        return jobs

    def overflow_folders(self) -> list[str]:
        """Those that the Dataflow jobs were launched with."""
        return sorted({json.loads(row["detail"])["evidenceDir"] for row in self._database.rows(_LAUNCHES)})
