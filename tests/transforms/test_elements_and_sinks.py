"""What `Gate` takes from other sources, and how its rows reach Beam's sinks and a store."""

import dataclasses
import json
import pickle
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow.parquet as pq
import pytest
from apache_beam import coders
from apache_beam.io.gcp.bigquery_tools import JsonRowWriter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_stream import TestStream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.typehints.schemas import named_fields_from_element_type
from apache_beam.utils.timestamp import Timestamp
from google.cloud.bigquery import Table

from eventgate import InvalidInput, load_contract
from eventgate import gate as gate_in_memory
from eventgate.cloud.clients import bigquery_client
from eventgate.loading import parse_contract
from eventgate.store import open_store
from tests import feeds, shipments
from tests.emulators import PROJECT
from tests.eventgate.in_memory.test_gate import ORDERS, orders
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.pipeline.launch import DATAFLOW
from tests.support import ROOT, deliver, payment
from tests.test_docs import blocks
from tests.transforms.test_gate import gate
from transforms import Gate, testing
from transforms.elements import Elements


class Payment(NamedTuple):
    eventId: str
    amount: Decimal
    currency: str


class Item(NamedTuple):
    sku: str
    quantity: int


@dataclasses.dataclass
class Customer:
    country: str


def kafka_record(offset, value, **headers):
    """As `ReadFromKafka(with_metadata=True)` gives it."""
    listed = [beam.Row(key=key, value=value) for key, value in headers.items()]
    return beam.Row(topic="t", partition=0, offset=offset, timestamp=0, key=None, value=value, headers=listed)


def test_rows_and_pairs_of_one_event_meet_and_evidence_keeps_the_names():
    named = Payment("A", Decimal("1.00"), "EUR")
    elements = [named, beam.Row(**named._asdict()), (b"k", payment("A")), (None, named), (7, named._asdict())]
    elements += [named._replace(eventId="B", currency="GBP"), (b"gone", None)]
    source = beam.Create([0]) | beam.FlatMap(lambda _: elements)
    accepted, duplicates, rejections, _ = gate(source, streaming=False, shards=2)
    assert (len(accepted), len(duplicates)) == (1, 4)
    assert {(*row["reasons"], row["payload"], row["attributes"]) for row in rejections} == {
        ("currency", b'{"eventId":"B","amount":"1.00","currency":"GBP"}', None),
        ("payload-syntax", b"", '{"key":"gone"}'),
    }


def test_rows_inside_a_row_keep_their_names_and_beams_types_are_read():
    row = beam.Row(
        at=Timestamp(1.5), customer=Customer("PT"), raw=b"\xff", items=[Item("A1", np.int32(2))], share=np.float32(0.1)
    )
    assert json.loads(Elements(load_contract("payments")).message(row, 0)[1]) == {
        "at": "1970-01-01T00:00:01.500000Z",
        "customer": {"country": "PT"},
        "items": [{"sku": "A1", "quantity": 2}],
        "share": 0.1,
        "raw": "/w==",
    }


def test_a_rows_empty_fields_of_other_cases_are_no_keys():
    contract = parse_contract("""
name: t
version: 1
identity: [id]
fields: {id: {type: string}, kind: {type: string}}
variants: {by: kind, cases: {a: {fields: {x: {type: integer}}}, b: {fields: {y: {type: integer}}}}}
""")
    rows = [beam.Row(id="1", kind="a", x=1, y=None), beam.Row(id="2", kind="b", x=None, y=2)]
    accepted, *_ = gate(beam.Create(rows), contract, streaming=False, shards=1, schema=True)
    assert sorted((row.id, row.a__x, row.b__y) for row in accepted) == [("1", 1, None), ("2", None, 2)]


@pytest.mark.parametrize("format_", ["avro", "protobuf"])
def test_kafkas_offsets_are_record_ids(tmp_path, format_):
    data = shipments.WRITERS[format_](event := shipments.shipment(1))
    elements = [kafka_record(10, data), kafka_record(9, data), kafka_record(9, data), kafka_record(11, event)]
    elements += [kafka_record(12, b"\xff", trace=b"\xfe")]
    contract, source = shipments.contract_file(tmp_path, format_), beam.Create([0]) | beam.FlatMap(lambda _: elements)
    (accepted,), duplicates, (rejected,), (counts,) = gate(source, contract, streaming=False, shards=1)
    assert (accepted["_record_id"], len(duplicates), counts["redelivered"]) == (f"t-0-{9:019}", 2, 1)
    assert json.loads(rejected["attributes"])["trace"].encode(errors="surrogateescape") == b"\xfe"


@pytest.mark.parametrize(
    ("element", "name"), [(7, "int"), (None, "NoneType"), ([1], "list"), ((1, 2, 3), "tuple"), (("k", 1.5), "float")]
)
def test_an_element_that_is_no_record_is_the_programmers_error(element, name):
    with pytest.raises(TypeError, match=f"Gate cannot take a record of type {name};"):
        Elements(load_contract("payments")).message(element, 0)


def test_that_error_fails_the_pipeline():
    with pytest.raises(Exception, match="Gate cannot take a record of type int"):
        gate(beam.Create([7]), streaming=False)


def test_rows_with_a_schema_are_grouped_and_written_to_parquet(tmp_path):
    with testing.pipeline() as pipeline:
        gated = pipeline | beam.Create(orders()) | Gate(ORDERS, schema=True, shards=2)
        grouped = gated.accepted | beam.GroupBy("currency") | beam.MapTuple(lambda key, rows: (key, len(list(rows))))
        assert_that(grouped, equal_to([("EUR", len(gate_in_memory(orders(), ORDERS).accepted))]))
        selected = gated.accepted | beam.Select("order_id", "paid")
        assert isinstance(coders.registry.get_coder(selected.element_type), coders.RowCoder)
        assert dict(named_fields_from_element_type(selected.element_type))["paid"] == bool | None
        for name, rows in gated._asdict().items():
            _ = rows | name >> beam.io.WriteToParquet(f"{tmp_path}/{name}/part")
        _ = gated.accepted | beam.Reshuffle() | "Shuffled" >> beam.io.WriteToParquet(f"{tmp_path}/shuffled/part")
    tables = {path.name: pq.read_table(path).to_pylist() for path in tmp_path.iterdir()}
    (counts,) = tables["metrics"]
    sizes = [len(tables[name]) for name in ("accepted", "shuffled", "duplicates", "rejections")]
    assert sizes == [counts[name] for name in ("accepted", "accepted", "duplicates", "rejected")]
    (row,) = (row for row in tables["accepted"] if row["order_id"] == "O-2")
    assert (row["amount"], row["placed_at"], row["discount"]) == ("40.00", "2026-01-31T00:00:00.000000Z", None)
    assert row["items"] == [{"sku": "é", "quantity": 1}] and len(row["_fingerprint"]) == 16


class EmulatorClient:
    """Without a client, Beam makes one for Google itself and asks for a sign-in."""

    def insert_rows_json(self, *arguments, **options):
        return bigquery_client(PROJECT).insert_rows_json(*arguments, **options)


def test_rows_with_a_schema_are_written_to_bigquery(bigquery):
    dataset, gating = bigquery.dataset(), Gate(ORDERS, schema=True, shards=1)
    with testing.pipeline() as pipeline:
        for name, rows in (pipeline | beam.Create(orders()[:5]) | gating)._asdict().items():
            bigquery.client.create_table(Table(f"{dataset}.{name}", gating.bigquery_schema(name)["fields"]))
            sink = beam.io.WriteToBigQuery(
                f"{dataset.replace('.', ':')}.{name}",
                schema=gating.bigquery_schema(name),
                method="STREAMING_INSERTS",
                create_disposition="CREATE_NEVER",
                insert_retry_strategy="RETRY_NEVER",
                test_client=EmulatorClient(),
            )
            assert_that((rows | name >> sink).failed_rows_with_errors, equal_to([]), label=f"{name} refused")
    (row,) = bigquery.client.query_and_wait(f"SELECT * FROM `{dataset}.accepted` WHERE order_id = 'O-2'")
    assert (row["amount"], row["placed_at"]) == (Decimal("40.00"), datetime(2026, 1, 31, tzinfo=UTC))
    assert row["items"] == [{"sku": "é", "quantity": 1}] and len(row["_fingerprint"]) == 16
    payloads = bigquery.client.query_and_wait(f"SELECT payload FROM `{dataset}.rejections`")
    assert sorted(json.loads(row["payload"])["order_id"] for row in payloads) == ["O-0", "O-3"]


def test_the_manuals_example_runs_on_stand_ins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(beam.io, "WriteToBigQuery", lambda table, schema: beam.Map(json.dumps))
    (source,) = (block for block in blocks(ROOT / "docs/beam.md", "python") if "WriteToParquet" in block)
    with testing.pipeline() as pipeline:
        exec(source, {"beam": beam, "Gate": Gate, "messages": pipeline | beam.Create([payment("A")])})
    assert pq.read_table("accepted")["cents"].to_pylist() == [100]


def test_a_load_job_gets_them_as_json_whatever_their_names(tmp_path):
    contract = parse_contract("""
name: t
version: 1
identity: [from]
fields:
  from: {type: string}
  keys: {type: date}
  items: {type: array, fields: {items: {type: integer}, class: {type: boolean}}}
""")
    record = {"from": "a", "keys": "2026-01-31", "items": [{"items": 1, "class": True}]}
    (row,), *_ = gate(beam.Create([record]), contract, streaming=False, shards=1, schema=True)
    assert (row.from_, row.keys, row.items[0].items_) == ("a", "2026-01-31", 1)
    with JsonRowWriter(open(tmp_path / "load.json", "wb")) as writer:
        writer.write(pickle.loads(pickle.dumps(row)))
    written = json.loads((tmp_path / "load.json").read_text())
    assert written["items"] == [{"items_": 1, "class_": True}]
    assert list(written) == [field["name"] for field in Gate(contract).bigquery_schema()["fields"]]


def test_a_gate_with_a_store_gives_its_users_replay(bigquery, eventgate, monkeypatch):
    monkeypatch.setenv("EVENTGATE_STORE", address := f"bq://{bigquery.dataset()}")
    monkeypatch.setenv("EVENTGATE_SECRET", SECRET)
    Path("1.yaml").write_text(PROTECTED)
    Path("2.yaml").write_text(PROTECTED.replace("version: 1", "version: 2").replace("scale: 2", "scale: 3"))
    records = [customer("A"), customer("A"), customer("B"), customer("B", amount="x")]
    eventgate("setup", "--contract", "1.yaml")
    with pytest.raises(InvalidInput, match="eventgate migrate"):
        gate(beam.Create(records), "2.yaml", streaming=False, store=address)
    assert eventgate("migrate", "2.yaml", *applying("CHG-1")).status == 0
    (row,), *_ = gate(beam.Create(records), "2.yaml", streaming=False, store=address, shards=2)
    assert row["amount"] == Decimal(1) and feeds.shown(open_store(address), "events", "id", "amount") == [("A", 1)]
    status = eventgate("status", "--json").json
    assert (status["inputRecords"], status["quarantinedRecords"], status["balanced"]) == (4, 2, True)
    assert eventgate("replay", "--all", "--superseded", *applying()).status == 0
    assert eventgate("status", "--json").json["acceptedEvents"] == 2 and eventgate("verify").status == 0
    with pytest.raises(InvalidInput, match="has a run j already"):
        gate(beam.Create(records), "2.yaml", streaming=False, store=address)


def test_a_stream_of_several_types_reaches_the_stores_views(bigquery):
    store = open_store(f"bq://{bigquery.dataset()}")
    deliver(store, [feeds.signup("e0")], feeds.SHOP)
    stream = (
        TestStream().advance_watermark_to(0).add_elements([(b"k", feeds.paid("e1"))]).advance_watermark_to_infinity()
    )
    (row,), *_ = gate(stream, feeds.SHOP, streaming=True, store=store.address, shards=1, schema=True)
    assert row.order_paid__amount == "12.50" and feeds.shown(store, "events_order_paid", "id") == [("e1",)]
    assert store.runs.dataflow_jobs()[0].remembers.total_seconds() == 3660


def test_what_cannot_be_written_is_refused_while_the_graph_is_built():
    with pytest.raises(InvalidInput, match="must be bq://"):
        Gate(store="payments.duckdb")
    with pytest.raises(InvalidInput, match="evidence_dir must be a gs:// address"):
        _ = (
            beam.Pipeline(options=PipelineOptions(DATAFLOW))
            | beam.Create([b""])
            | Gate(store="bq://my-project.d", evidence_dir="here")
        )


def test_a_gate_with_a_store_and_a_schema_is_translated_for_dataflow():
    pipeline = beam.Pipeline(options=PipelineOptions([*DATAFLOW, "--streaming"]))
    messages = pipeline | beam.io.ReadFromPubSub(subscription="projects/test-project/subscriptions/s")
    _ = messages | Gate(store="bq://test-project.d", schema=True)
    names = {step.unique_name for step in pipeline.run().job.proto_pipeline.components.transforms.values()}
    assert {"Gate/Write verdicts/Append", "Gate/Write counts/Append", "Gate/Schema of accepted"} <= names
