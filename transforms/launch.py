"""What is checked and recorded while the graph of a job that writes to a store is built."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, StandardOptions, TestOptions

from eventgate import __version__
from eventgate.checking.rules.lookups import for_workers, load_lookups
from eventgate.contract import Contract
from eventgate.store import Store
from eventgate.store.bigquery.append import Appender
from eventgate.store.overflow import OverflowFolder
from eventgate.support import locations
from eventgate.support.durations import Duration, parse_duration
from eventgate.support.errors import InvalidInput
from eventgate.support.secret import read_secret


def on_dataflow(options: PipelineOptions) -> bool:
    return "dataflow" in (options.view_as(StandardOptions).runner or "").lower()


def is_offline(options: PipelineOptions) -> bool:
    """Beam's `--dry_run=true` leaves Google Cloud out of the checks."""
    return bool(options.view_as(TestOptions).dry_run)


def temp_location(options: PipelineOptions, default: str) -> str:
    cloud = options.view_as(GoogleCloudOptions)
    return cloud.temp_location or cloud.staging_location or default


def shared(options: PipelineOptions, setting: str, location: str) -> str:
    if on_dataflow(options) and not locations.is_remote(location):
        raise InvalidInput(f"{setting} must be a gs:// address, since workers share no disk")
    return location


def refuse_unfit(options: PipelineOptions, contract: Contract, store: Store) -> None:
    """A job that could not read its secret or lookups, or whose rows the tables would not take."""
    if on_dataflow(options):
        for_workers(contract)
    if not is_offline(options):
        read_secret(contract.secret)
        load_lookups(contract)
        if found := store.schema.mismatches(contract):
            raise InvalidInput(found[0])


def appender_for(
    options: PipelineOptions, contract: Contract, store: Store, evidence_dir: str | None, setting: str
) -> Appender:
    folder = evidence_dir or locations.join(temp_location(options, "."), "eventgate-evidence")
    return Appender(store, OverflowFolder(locations.absolute(shared(options, setting, folder)), contract.secret))


def stored_names(options: PipelineOptions, contract: Contract, store: Store) -> Mapping[str, str]:
    return {} if is_offline(options) else store.existing().stored_as(contract)


def record_launch(
    options: PipelineOptions,
    contract: Contract,
    appender: Appender,
    *,
    run_id: str,
    window: Duration | None,
    memory: Duration,
    shards: int,
    subscription: str | None = None,
) -> None:
    """The RUN team's commands learn from this row where the evidence is, and how long the job remembers."""
    if is_offline(options):
        return
    if run_id in appender.store.runs.recorded():  # the two jobs' counts would replace each other
        raise InvalidInput(f"{appender.store.address} has a run {run_id} already; give each job a run id of its own")
    detail: dict[str, Any] = {
        "jobName": options.view_as(GoogleCloudOptions).job_name,
        "subscription": subscription,
        "windowSeconds": parse_duration(window).total_seconds() if window else 0,
        "memorySeconds": parse_duration(memory).total_seconds(),
        "shards": shards,
        "evidenceDir": appender.overflow.location,
        "contractVersion": contract.version,
        "eventgate": __version__,
    }
    row = {"run_id": run_id, "kind": "dataflow", "state": "launched", "attempt": 1, "detail": json.dumps(detail)}
    appender.store.append({"runs": [row | {"started_at": datetime.now(UTC)}]})
