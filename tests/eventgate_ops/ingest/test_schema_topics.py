"""Topics with a Pub/Sub schema, on the emulator: `stream`, `generate` and `doctor`."""

import json
import uuid

import pytest
from google.cloud import pubsub_v1

from eventgate import load_contract
from eventgate.cloud.topic_schemas import Revision, TopicSchema
from eventgate.store import open_store
from eventgate_ops.inspection import topic_schema
from tests import shipments
from tests.emulators import PROJECT
from tests.shipments import SCHEMA, contract_file, envelope, shipment
from tests.streams import promised
from tests.support import write_lines


def channel_with_schema(encoding):
    """Gives the topic, a subscription and the schema's revision id."""
    name, parent = f"s{uuid.uuid4().hex[:12]}", f"projects/{PROJECT}"
    topic, subscription = f"{parent}/topics/{name}", f"{parent}/subscriptions/{name}"
    definition = {"type_": "AVRO", "definition": json.dumps(SCHEMA)}
    schema = pubsub_v1.SchemaServiceClient().create_schema(parent=parent, schema_id=name, schema=definition)
    settings = {"schema": f"{parent}/schemas/{name}", "encoding": encoding}
    pubsub_v1.PublisherClient().create_topic({"name": topic, "schema_settings": settings})
    with pubsub_v1.SubscriberClient() as client:
        client.create_subscription({"name": subscription, "topic": topic})
    return topic, subscription, schema.revision_id


def stream(eventgate, subscription, contract, store):
    flags = ("--subscription", subscription, "--contract", contract, "--store", store)
    return eventgate("stream", *flags, "--until-idle", "1s", "--json").json


def test_a_stream_stores_the_same_rows_from_each_format_and_a_backfill_adds_none(pubsub, eventgate, tmp_path):
    stored = []
    for name, write in shipments.WRITERS.items():
        topic, subscription = channel_with_schema("BINARY")[:2] if name == "avro" else pubsub.channel()
        sent, contract = [write(shipment(number % 9)) for number in range(10)], contract_file(tmp_path, name)
        pubsub.publish(topic, sent)
        assert promised(stream(eventgate, subscription, contract, f"{name}.duckdb")) == [9, 1, 0, 10]
        database = open_store(f"{name}.duckdb").database
        own = "_record_id, _received_at, _run_id, _judged_at"
        stored.append(database.rows(f"SELECT * EXCEPT ({own}) FROM {{events}} ORDER BY 1"))
    assert stored[0] == stored[1] == stored[2]
    rows = database.rows("SELECT record_id, received_at FROM {records}")
    write_lines(tmp_path / "m.jsonl", [envelope(row["record_id"], b"", row["received_at"].isoformat()) for row in rows])
    found = eventgate("run", "m.jsonl", "--envelope", "pubsub", "--store", "protobuf.duckdb", "--json").json
    assert found["redeliveredRecords"] == found["inputRecords"] == 10


def test_generate_writes_in_the_topics_encoding_and_revision(pubsub, eventgate, tmp_path):
    topic, subscription, revision = channel_with_schema("JSON")
    contract = contract_file(tmp_path, f"{{format: avro, schema: {{'{revision}': shipments.avsc}}}}")
    expected = eventgate("generate", "--records", 200, "--contract", contract, "--topic", topic, "--json").json
    assert promised(stream(eventgate, subscription, contract, "s.duckdb")) == promised(expected)


def test_doctor_compares_the_topics_schema(pubsub, eventgate, tmp_path):
    def findings(subscription, payload):
        flags = ("--subscription", subscription, "--contract", contract_file(tmp_path, payload), "--store", "s.duckdb")
        (found,) = (one for one in eventgate("doctor", *flags, "--json").json["checks"] if one["check"] == "schema")
        return found["result"], found["detail"]

    (_, subscription, _), (_, plain) = channel_with_schema("BINARY"), pubsub.channel()
    text = json.dumps(SCHEMA | {"doc": "reworded"})
    (tmp_path / "same.avsc").write_text(text)
    (tmp_path / "other.avsc").write_text(text.replace("timestamp-micros", "timestamp-millis"))
    for on, payload, result, words in [
        (subscription, "{format: avro, schema: same.avsc}", "ok", "is the contract's"),
        (subscription, "{format: avro, schema: other.avsc}", "attention", "differs"),
        (subscription, "{format: avro, schema: {old: same.avsc}}", "attention", "held as payload-schema"),
        (subscription, "protobuf", "attention", "is avro, not protobuf"),
        (subscription, "json", "attention", "name it in `payload`"),
        (plain, "avro", "ok", "read as binary avro"),
        (plain, "{format: avro, schema: {old: same.avsc}}", "attention", "no message has a revision"),
    ]:
        found = findings(on, payload)
        assert found[0] == result and words in found[1]


@pytest.mark.parametrize(("edit", "result"), [(("package depot;", "// none"), "ok"), (("= 7", "= 8"), "attention")])
def test_a_protobuf_schema_is_compared_by_its_fields(tmp_path, monkeypatch, edit, result):
    revision = Revision("r1", "protobuf", (shipments.EXAMPLES / "shipments.proto").read_text().replace(*edit))
    monkeypatch.setattr(topic_schema, "schema_of", lambda _: TopicSchema("s", "JSON", "", ""))
    monkeypatch.setattr(topic_schema, "allowed_revisions", lambda _: [revision])
    found = topic_schema.examine_schema("t", load_contract(contract_file(tmp_path, "protobuf")))
    assert [(one.check, one.result) for one in found] == [("encoding", "ok"), ("schema", result)]
