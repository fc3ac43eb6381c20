"""The Flex Template's entry point. It checks the settings and the store, submits the job, and returns."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Sequence

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    StandardOptions,
    WorkerOptions,
)
from eventgate.beam.launch import (
    appender_for,
    is_offline,
    on_dataflow,
    record_launch,
    refuse_unfit,
    shared,
    stored_names,
    temp_location,
)

from eventgate.batch.job import FileRun
from eventgate.beam import ReadMessages
from eventgate.contract import Contract
from eventgate.formats.files import find_files
from eventgate.loading import load_contract
from eventgate.store import Store, open_store
from eventgate.support import locations
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate.support.run_ids import new_run_id
from pipeline.graphs import StreamJob, gate_files, gate_stream
from pipeline.options import GateOptions


def build(argv: Sequence[str]) -> beam.Pipeline:
    """The job's graph, with the contract in it."""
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
    if on_dataflow(options):
        _use_own_image(options)
    if (standard.streaming or on_dataflow(options)) and not store.capabilities.takes_dataflow_jobs:
        raise InvalidInput("--store must be bq://project.dataset; for DuckDB use `eventgate stream` or `eventgate run`")
    refuse_unfit(options, contract, store)
    graph = beam.Pipeline(options=options)
    if standard.streaming:
        _add_stream(graph, options, contract, store)
    else:
        patterns = [pattern.strip() for pattern in given.input.split(",")]
        for pattern in patterns:
            shared(options, "--input", pattern)
        run_id = new_run_id("run")
        staging = shared(
            options, "--temp_location", locations.join(temp_location(options, tempfile.gettempdir()), run_id)
        )
        job = FileRun(contract, store, run_id, staging, envelope=bool(given.envelope))
        gate_files(graph, patterns if is_offline(options) else find_files(patterns), job)
    return graph


def _add_stream(graph: beam.Pipeline, options: PipelineOptions, contract: Contract, store: Store) -> None:
    given = options.view_as(GateOptions)
    if not re.fullmatch(r"projects/[^/]+/subscriptions/[^/]+", given.subscription):
        raise InvalidInput("--subscription must be written as projects/PROJECT/subscriptions/NAME")
    appender = appender_for(options, contract, store, given.evidence_dir, "--evidence_dir")
    stored_as = stored_names(options, contract, store)
    job = StreamJob(
        contract, new_run_id("job"), given.subscription, appender, stored_as, given.window, given.memory, given.shards
    )
    gate_stream(graph | "Read" >> ReadMessages(job.subscription), job)
    record_launch(
        options,
        contract,
        appender,
        run_id=job.run_id,
        window=job.window,
        memory=job.memory,
        shards=job.shards,
        subscription=job.subscription,
    )


def _use_own_image(options: PipelineOptions) -> None:
    """The image knows its own name, so that workers run the launcher's code and install nothing."""
    workers = options.view_as(WorkerOptions)
    given, own = workers.sdk_container_image or None, os.environ.get("EVENTGATE_IMAGE") or None
    # On an update, Terraform's provider sends the image of the job that is being replaced.
    workers.sdk_container_image = (own or given) if options.view_as(GoogleCloudOptions).update else (given or own)
    if workers.sdk_container_image:
        options.view_as(SetupOptions).sdk_location = "container"


def main(argv: Sequence[str] | None = None) -> int:
    try:
        graph = build(sys.argv[1:] if argv is None else argv)
    except InvalidInput as error:
        print(f"invalid input: {error}", file=sys.stderr)
        return 2
    except RunFailed as error:
        print(f"run failed: {error}", file=sys.stderr)
        return 3
    is_remote = on_dataflow(graph.options)  # asked first, since a portable runner clears that option
    result = graph.run()
    # The launcher has to return once Dataflow has the job. A local runner's job would end with this process.
    if not is_remote:
        result.wait_until_finish()
    return 0


if __name__ == "__main__":
    logging.getLogger().setLevel(logging.INFO)
    sys.exit(main())
