"""Files through the gate into a store."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from eventgate.batch import steps
from eventgate.batch.commit import commit_run
from eventgate.batch.job import FileRun, RunOutcome
from eventgate.batch.judged_run import JudgedRun
from eventgate.batch.plan import Plan, plan_run
from eventgate.batch.staged_verdicts import StagedVerdicts
from eventgate.formats.files import InputFile, Split, plan_file
from eventgate.support import locations

from .counters import add_to_counters
from .failures import reported


class GateFiles(beam.PTransform):
    """Judges a PCollection of file names against the whole store, and commits them as one run.

    Records cross the shuffle as Arrow files in the job's staging folder, so memory does not grow with the input. The
    run is visible whole or not at all, and a retried bundle changes nothing. The output is one `RunOutcome`.
    """

    def __init__(self, job: FileRun) -> None:
        super().__init__()
        self.job = job

    def expand(self, files: beam.PCollection) -> beam.PCollection:
        job = self.job
        once = files.pipeline | "Once" >> beam.Create([job])
        planned = files | "Hash and split" >> beam.Map(_plan_file, job)
        plan = once | "Plan" >> beam.Map(reported(plan_run), AsList(planned))
        checked = (
            plan
            | "List splits" >> beam.FlatMap(_splits)
            | "Spread splits" >> beam.Reshuffle()
            | "Read and check" >> beam.MapTuple(lambda split, shards: reported(steps.check_split)(job, split, shards))
        )
        stored = once | "Recall" >> beam.Map(_read_history, AsSingleton(plan), AsList(checked))
        staged = (
            plan
            | "List shards" >> beam.FlatMap(lambda plan: range(plan.shards))
            | "Spread shards" >> beam.Reshuffle()
            | "Judge" >> beam.FlatMap(_judge, job, AsSingleton(stored))
        )
        return once | "Commit" >> beam.Map(_commit, AsSingleton(plan), AsSingleton(stored), AsList(staged))


@reported
def _plan_file(file: Any, job: FileRun) -> InputFile:
    """A launcher that has planned a file already passes it on as it is."""
    if isinstance(file, InputFile):
        return file
    return plan_file(job.contract, file, scratch=locations.join(job.staging, "inputs"), envelope=job.envelope)


def _splits(plan: Plan) -> Iterator[tuple[Split, int]]:
    return ((split, plan.shards) for file in plan.files for split in file.splits)


@reported
def _read_history(job: FileRun, plan: Plan, checked: Any) -> steps.StoredHistory:
    return steps.read_history(job, plan, list(checked))


@reported
def _judge(shard: int, job: FileRun, stored: steps.StoredHistory) -> list[StagedVerdicts]:
    return steps.judge_shard(job, stored, shard)


@reported
def _commit(job: FileRun, plan: Plan, stored: steps.StoredHistory, staged: Any) -> RunOutcome:
    outcome = commit_run(JudgedRun(job, plan, stored, list(staged)))
    add_to_counters(outcome.counts)
    return outcome
