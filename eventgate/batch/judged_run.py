"""A run that has been judged, and how it keeps up with other writers until it commits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from eventgate.batch.job import FileRun, RunOutcome
from eventgate.batch.plan import Plan, loads_of, plan_run
from eventgate.batch.redeliveries import count_stored
from eventgate.batch.staged_verdicts import EXAMPLES, StagedVerdicts
from eventgate.batch.steps import StoredHistory, check_split, event_ids, judge_shard, read_history
from eventgate.checking.filled_fields import empty_fields
from eventgate.formats.files import InputFile
from eventgate.judging.counts import Counts
from eventgate.judging.shards import shard_numbers
from eventgate.store import Catalog


@dataclass(frozen=True)
class JudgedRun:
    job: FileRun
    plan: Plan
    stored: StoredHistory
    staged: list[StagedVerdicts]

    def outcome(self) -> RunOutcome:
        plan, splits = self.plan, self.stored.splits
        arrivals = Counts(received=self.stored.received, redelivered=self.stored.redeliveries.count)
        counts = sum((part.counts for part in self.staged), arrivals)
        examples = sorted((row for part in self.staged for row in part.examples), key=lambda row: row["record_id"])
        return RunOutcome(
            counts.checked(),
            loaded=[file.name for file in plan.files],
            already_loaded=[file.name for file in plan.repeats],
            examples=examples[:EXAMPLES],
            skipped=sum(one.skipped for one in splits),
            repeated_loads=frozenset(plan.loads[one.hash].sha256 for one in plan.repeats if one.hash in plan.loads),
            continued_loads=frozenset(plan.continues.values()),
            empty_fields=empty_fields(self.job.contract, [split.filled for split in splits], counts.reasons),
            advice=[f"{file.name}: {file.advice}" for file in plan.files if file.advice],
        )

    def untouched_since(self, catalog: Catalog) -> bool:
        with self.job.store.connected():
            return not len(self._touched(catalog)) and self._plan_holds(self.job.store.catalog())

    def caught_up(self, catalog: Catalog) -> "JudgedRun":
        """As of this head. Only the events that other writers have touched are judged again."""
        job, staged = self.job, self.staged
        if not self._plan_holds(catalog):
            return judge_directly(job, self.plan.given)
        if catalog.head != self.stored.catalog.head and len(touched := self._touched(self.stored.catalog)):
            again = read_history(job, self.plan, self.stored.splits, touched)
            again = replace(again, redeliveries=self.stored.redeliveries)
            shards = np.unique(shard_numbers(touched, self.plan.shards)).tolist()
            staged = [part.without(job.staging, touched) if part.shard in shards else part for part in staged]
            staged += [part for shard in shards for part in judge_shard(job, again, shard, touched)]
        return replace(self, stored=replace(self.stored, catalog=catalog), staged=staged)

    def _plan_holds(self, catalog: Catalog) -> bool:
        stored = self.stored
        if loads_of(self.job, catalog, self.plan.given) != self.plan.loads:
            return False
        if not self.job.envelope or catalog.head == stored.catalog.head:
            return True
        # A stream may have stored some of the same messages since.
        return count_stored(self.job, stored.locations, stored.received) == stored.redeliveries.stored

    def _touched(self, since: Catalog) -> pa.Array:
        def own() -> Iterator[pa.Array]:
            for split in self.stored.splits:
                yield pa.concat_arrays([batch[0] for batch in event_ids(self.job, [split])])

        # A further copy of an accepted value changes no verdict.
        return self.job.store.history.touched_since(since, own, by_duplicates=False)


def judge_directly(job: FileRun, files: Iterable[InputFile]) -> JudgedRun:
    """The steps of `transforms.GateFiles` before its commit, one after another in this thread."""
    plan = plan_run(job, files)
    checked = [check_split(job, split, plan.shards) for file in plan.files for split in file.splits]
    stored = read_history(job, plan, checked)
    return JudgedRun(
        job, plan, stored, [part for shard in range(plan.shards) for part in judge_shard(job, stored, shard)]
    )
