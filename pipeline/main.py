"""The Flex Template's entry point. It checks the settings and the store, submits the job, and returns."""

import json
import logging
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    StandardOptions,
    TestOptions,
    WorkerOptions,
)

from eventgate import __version__
from eventgate.batch.job import FileRun
from eventgate.beam import ReadMessages
from eventgate.checking.rules.lookups import for_workers, load_lookups
from eventgate.contract import Contract
from eventgate.formats.files import find_files
from eventgate.loading import load_contract
from eventgate.store import Store, open_store
from eventgate.store.bigquery.append import Appender
from eventgate.store.overflow import OverflowFolder
from eventgate.support import locations
from eventgate.support.durations import parse_duration
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate.support.run_ids import new_run_id
from eventgate.support.secret import read_secret
from pipeline.graphs import StreamJob, gate_files, gate_stream
from pipeline.options import GateOptions


def build(argv: Sequence[str]) -> beam.Pipeline:
    """The job's graph, with the contract in it. Beam's `--dry_run=true` leaves Google Cloud out of the checks."""
    options = PipelineOptions(list(argv))
    given, standard = options.view_as(GateOptions), options.view_as(StandardOptions)
    if bool(given.subscription) == bool(given.input):
        raise InvalidInput("give either --subscription, for a stream, or --input, for files")
    if given.envelope and (given.envelope != "pubsub" or not given.input):
        raise InvalidInput("--envelope takes pubsub, and goes with --input")
    if missing := [name for name in ("store", "contract") if not getattr(given, name)]:
        raise InvalidInput(f"--{missing[0]} is required")
    standard.streaming = bool(given.subscription)
    if standard.runner in (None, "DirectRunner"):  # which would try to download a program
        standard.runner = "BundleBasedDirectRunner" if standard.streaming else "FnApiRunner"
    contract, store = load_contract(given.contract), open_store(given.store)
    if _on_dataflow(options):
        for_workers(contract)
        _use_own_image(options)
    if (standard.streaming or _on_dataflow(options)) and not store.capabilities.takes_dataflow_jobs:
        raise InvalidInput("--store must be bq://project.dataset; for DuckDB use `eventgate stream` or `eventgate run`")
    offline = options.view_as(TestOptions).dry_run
    if not offline:
        read_secret(contract.secret)
        load_lookups(contract)
        if found := store.schema.mismatches(contract):
            raise InvalidInput(found[0])
    graph = beam.Pipeline(options=options)
    if standard.streaming:
        _add_stream(graph, options, contract, store, offline)
    else:
        patterns = [pattern.strip() for pattern in given.input.split(",")]
        for pattern in patterns:
            _shared(options, "--input", pattern)
        run_id = new_run_id("run")
        staging = _shared(
            options, "--temp_location", locations.join(_temp_location(options, tempfile.gettempdir()), run_id)
        )
        job = FileRun(contract, store, run_id, staging, envelope=bool(given.envelope))
        gate_files(graph, patterns if offline else find_files(patterns), job)
    return graph


def _add_stream(
    graph: beam.Pipeline, options: PipelineOptions, contract: Contract, store: Store, offline: bool
) -> None:
    given = options.view_as(GateOptions)
    if not re.fullmatch(r"projects/[^/]+/subscriptions/[^/]+", given.subscription):
        raise InvalidInput("--subscription must be written as projects/PROJECT/subscriptions/NAME")
    folder = given.evidence_dir or locations.join(_temp_location(options, "."), "eventgate-evidence")
    folder = locations.absolute(_shared(options, "--evidence_dir", folder))
    appender = Appender(store, OverflowFolder(folder, contract.secret))
    stored_as = {} if offline else store.existing().stored_as(contract)
    job = StreamJob(
        contract, new_run_id("job"), given.subscription, appender, stored_as, given.window, given.memory, given.shards
    )
    gate_stream(graph | "Read" >> ReadMessages(job.subscription), job)
    if not offline:
        _record_launch(store, job, options.view_as(GoogleCloudOptions).job_name)


def _record_launch(store: Store, job: StreamJob, job_name: str | None) -> None:
    """The RUN team's commands learn from this row where the evidence is, and how long the job remembers."""
    detail: dict[str, Any] = {
        "jobName": job_name,
        "subscription": job.subscription,
        "windowSeconds": parse_duration(job.window).total_seconds(),
        "memorySeconds": parse_duration(job.memory).total_seconds(),
        "shards": job.shards,
        "evidenceDir": job.appender.overflow.location,
        "contractVersion": job.contract.version,
        "eventgate": __version__,
    }
    row = {"run_id": job.run_id, "kind": "dataflow", "state": "launched", "attempt": 1, "detail": json.dumps(detail)}
    store.append({"runs": [row | {"started_at": datetime.now(UTC)}]})


def _use_own_image(options: PipelineOptions) -> None:
    """The image knows its own name, so that workers run the launcher's code and install nothing."""
    workers = options.view_as(WorkerOptions)
    given, own = workers.sdk_container_image or None, os.environ.get("EVENTGATE_IMAGE") or None
    # On an update, Terraform's provider sends the image of the job that is being replaced.
    workers.sdk_container_image = (own or given) if options.view_as(GoogleCloudOptions).update else (given or own)
    if workers.sdk_container_image:
        options.view_as(SetupOptions).sdk_location = "container"


def _on_dataflow(options: PipelineOptions) -> bool:
    return "dataflow" in options.view_as(StandardOptions).runner.lower()


def _temp_location(options: PipelineOptions, default: str) -> str:
    cloud = options.view_as(GoogleCloudOptions)
    return cloud.temp_location or cloud.staging_location or default


def _shared(options: PipelineOptions, flag: str, location: str) -> str:
    if _on_dataflow(options) and not locations.is_remote(location):
        raise InvalidInput(f"{flag} must be a gs:// address, since workers share no disk")
    return location


def main(argv: Sequence[str] | None = None) -> int:
    try:
        graph = build(sys.argv[1:] if argv is None else argv)
    except InvalidInput as error:
        print(f"invalid input: {error}", file=sys.stderr)
        return 2
    except RunFailed as error:
        print(f"run failed: {error}", file=sys.stderr)
        return 3
    on_dataflow = _on_dataflow(graph.options)  # asked first, since a portable runner clears that option
    result = graph.run()
    # The launcher has to return once Dataflow has the job. A local runner's job would end with this process.
    if not on_dataflow:
        result.wait_until_finish()
    return 0


if __name__ == "__main__":
    logging.getLogger().setLevel(logging.INFO)
    sys.exit(main())
