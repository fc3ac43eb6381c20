"""The Storage Write sink, with the real client, against the emulator and a server that fails in front of it."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pytest
from google.cloud.bigquery_storage_v1 import types

from eventgate import RunFailed, load_contract
from eventgate.loading import parse_contract
from eventgate.store import open_store
from eventgate.store.bigquery import append as bigquery_append
from eventgate.store.bigquery import connections
from eventgate.store.bigquery.append import Appender
from eventgate.store.overflow import OverflowFolder
from eventgate_ops.inspection.status import store_status
from pipeline.graphs import StreamJob, gate_stream
from tests.support import payment, states
from tests.transforms.harness import Shard
from tests.write_faults import CODES, refusal
from transforms import testing


@pytest.fixture
def appender(bigquery, tmp_path):
    store = open_store(f"bq://{bigquery.dataset()}")
    store.setup(load_contract("payments"))
    return Appender(store, OverflowFolder(str(tmp_path / "evidence")), first_wait=0.001)


def judged(contract="payments", **payloads):
    shard = Shard(contract=contract)
    shard.receive(int(datetime.now(UTC).timestamp()), payloads.items())
    return dict(shard.advance(2**33)[0])


def test_outages_are_retried_and_large_payloads_set_aside(appender, faults, monkeypatch):
    monkeypatch.setattr(bigquery_append, "MAX_PAYLOAD_BYTES", 100)
    monkeypatch.setattr(bigquery_append, "MAX_ROWS", 2)
    rows = judged(a=payment("A"), b=payment("B"), c=payment("C"), large=b"x" * 101, small=b"y")
    faults += [CODES.RESOURCE_EXHAUSTED, CODES.INTERNAL, CODES.PERMISSION_DENIED, CODES.NOT_FOUND, CODES.UNAVAILABLE]
    faults += [refusal("no such field: cents."), refusal("stopped"), refusal()]

    assert [appender.append(table, part) for table, part in rows.items()] == [0, 0]

    assert not faults and not list(appender.overflow.refused())
    assert states(appender.store) == dict.fromkeys("abc", "accepted") | dict.fromkeys(("large", "small"), "rejected")
    large, small = appender.store.database.rows("SELECT * FROM {rejections} ORDER BY record_id")
    assert (large["payload"], small["payload"], small["payload_uri"]) == (None, b"y", None)
    assert Path(large["payload_uri"]).read_bytes() == b"x" * 101 and large["payload_uri"].endswith(
        large["payload_sha256"]
    )

    faults += [CODES.PERMISSION_DENIED] * 10_000
    with pytest.raises(RunFailed, match="403"):
        replace(appender, give_up_after=0.05).append("accepted", rows["accepted"])
    assert not list(appender.overflow.refused())


def test_a_payload_that_is_set_aside_is_not_in_the_request(appender, faults):
    rows = judged(large=b"x" * 9_600_000)["rejections"]

    assert appender.append("rejections", rows) == 0

    ((request,),) = faults.connections
    assert types.AppendRowsRequest.pb(request).ByteSize() < 10_000
    assert states(appender.store) == {"large": "rejected"}


def test_a_connection_is_kept_for_each_table_until_it_ends_or_retires(appender, faults, monkeypatch):
    def write(event):
        for table, rows in judged(**{event: payment(event), f"bad-{event}": b"{"}).items():
            appender.append(table, rows)
        return [len(requests) for requests in faults.connections]

    assert [write(event) for event in "ABC"][-1] == [3, 3]
    faults.append(CODES.OK)
    assert write("D") == [4, 4, 1]
    for _, connection in connections._idle:
        connection.retires_at = 0
    assert write("E") == [4, 4, 1, 1, 1]
    assert len(states(appender.store)) == 10


def test_an_absent_array_is_sent_as_an_empty_list(bigquery, faults, tmp_path):
    tags = "{type: array, required: false, items: {type: string}}"
    lines = "{type: array, required: false, fields: {sku: {type: string}}}"
    contract = parse_contract(
        f"{{name: t, version: 1, identity: [id], fields: {{id: {{type: string}}, tags: {tags}, lines: {lines}}}}}"
    )
    store = open_store(f"bq://{bigquery.dataset()}")
    store.setup(contract)
    rows = judged(contract, a=b'{"id":"A"}', b=b'{"id":"B","tags":["x"],"lines":[{"sku":"s"}]}')["accepted"]
    assert rows["tags"].null_count == rows["lines"].null_count == 1

    assert Appender(store, OverflowFolder(str(tmp_path))).append("accepted", rows) == 0

    ((request,),) = faults.connections
    schema = pa.ipc.read_schema(pa.py_buffer(request.arrow_rows.writer_schema.serialized_schema))
    sent = pa.ipc.read_record_batch(request.arrow_rows.rows.serialized_record_batch, schema)
    assert (sent["tags"].to_pylist(), sent["lines"].to_pylist()) == ([[], ["x"]], [[], [{"sku": "s"}]])


def test_a_refused_row_is_kept_counted_apart_and_recovered(appender, faults, eventgate):
    faults.append(refusal("Invalid value", "stopped"))
    with testing.pipeline() as pipeline:
        messages = pipeline | beam.Create([testing.message(payment(event), id=event) for event in "ABC"])
        gate_stream(messages, StreamJob(load_contract("payments"), "j", "s", appender, shards=1))

    (kept,) = appender.overflow.refused()
    assert (kept.table, kept.error, kept.row["cents"].to_pylist()) == ("accepted", "Invalid value", [100])
    before = store_status(appender.store)
    assert [
        before[key] for key in ("inputRecords", "acceptedEvents", "quarantinedRecords", "writeFailures", "balanced")
    ] == [3, 2, 0, 1, True]

    command = ("recover", "--store", appender.store.address, "--evidence-dir", appender.overflow.location, "--json")
    assert [eventgate(*command).json["recoveredRows"] for _ in range(2)] == [1, 0]
    after = store_status(appender.store)
    assert [after[key] for key in ("acceptedEvents", "writeFailures", "balanced")] == [3, 0, True]
