"""The commands, on a contract whose messages are Avro or Protobuf."""

import base64
import json
from decimal import Decimal

import pytest

from eventgate.store import open_store
from tests.shipments import (
    REVISION,
    SCHEMA,
    WRITERS,
    as_avro,
    as_json,
    container,
    contract_file,
    envelope,
    shipment,
)
from tests.streams import promised
from tests.support import deliver, states, write_lines

FORMATS = ["avro", "protobuf"]
UNMASKED = (", sensitive: true", "")


def confirmed(eventgate, *command):
    done = eventgate(*command, "--apply", "--reference", "T-1", "--note", "why", "--json")
    assert done.status == 0, done.err
    return done.json


@pytest.mark.parametrize("format_", FORMATS)
def test_check_takes_messages_and_decoded_records(eventgate, tmp_path, format_):
    records = [
        {"recordId": "a", "data": base64.b64encode(WRITERS[format_](shipment(1))).decode()},
        {"recordId": "b", "payload": json.loads(as_json(shipment(1)))},
        {"recordId": "c", "data": "/w==", "attributes": {"k": "v"}},
    ]
    (tmp_path / "in.json").write_text(json.dumps({"records": records}))
    found = eventgate("check", "in.json", "--contract", contract_file(tmp_path, format_)).json
    assert found["accepted"][0]["recordIds"] == ["a", "b"] and found["quarantined"][0]["reasons"] == ["payload-syntax"]


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("flags", [[], ["--envelope", "pubsub"]])
def test_generate_promises_what_run_finds(eventgate, tmp_path, format_, flags):
    flags = [*flags, "--contract", contract_file(tmp_path, format_), "--json"]
    made = eventgate("generate", "--records", 600, *flags)
    (tmp_path / "made.jsonl").write_text(made.out)
    found = eventgate("run", "made.jsonl", *flags).json
    assert promised(found) == promised(json.loads(made.err))
    assert {"payload-syntax", "event-conflict"} < found["reasons"].keys()
    assert eventgate("drift", "made.jsonl", *flags).json["recordsRead"] == 600


SHARED = """syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/type/decimal.proto";
message Event {
  enum Size { SMALL = 0; LARGE = 1; }
  message Paid { google.type.Decimal amount = 1; google.protobuf.Timestamp at = 2; }
  int32 id = 1; string type = 2; Size size = 3; bytes token = 4;
  repeated double marks = 5; map<string, string> tags = 6;
  oneof body { Paid paid = 7; string name = 8; }
}"""
CASES = """name: c
version: 1
payload: {format: protobuf, schema: s.proto}
identity: id
fields: {id: {type: integer}, type: {type: string, attribute: type}}
variants:
  by: type
  cases:
    paid:
      fields:
        amount: {type: decimal, scale: 2, path: paid.amount, decimal_separator: ","}
        at: {type: timestamp, format: epoch_s, path: paid.at}
    named:
      fields: {name: {type: string}, size: {type: string}, token: {type: string}, tags: {type: json}}
    marked:
      fields: {marks: {type: array, items: float}}
"""


def test_generate_fits_each_case_to_one_schema(eventgate, tmp_path):
    (tmp_path / "s.proto").write_text(SHARED)
    (tmp_path / "c.yaml").write_text(CASES)
    flags = ("--contract", "c.yaml", "--envelope", "pubsub", "--json")
    made = eventgate("generate", "--records", 300, "--seed", 99, *flags)
    (tmp_path / "made.jsonl").write_text(made.out)
    assert promised(eventgate("run", "made.jsonl", *flags).json) == promised(json.loads(made.err))
    cases = eventgate("status", "--store", "c.duckdb", "--json").json["variants"]
    assert len(cases) == 3 and all(case["acceptedEvents"] > 50 for case in cases.values())


@pytest.mark.parametrize(("format_", "address"), [("avro", "duckdb"), ("protobuf", "bigquery")], indirect=["address"])
def test_evidence_is_shown_decoded_and_can_be_corrected(eventgate, tmp_path, address, format_):
    sent, store = WRITERS[format_](shipment(1, service="UNSET")), ("--store", address)
    deliver(open_store(address), {"1": sent, "2": sent[:-1]}, contract_file(tmp_path, format_))
    masked = eventgate("evidence", "1", *store, "--json").json
    assert json.loads(masked["payload"])["recipient"] == {"email": "[masked]", "country": "NL"}
    assert {one["field"]: one["values"] for one in masked["fields"]}["service"] == ['"UNSET"']
    assert eventgate("evidence", "2", *store, "--json").json["payload"] == "[masked]"
    whole = eventgate("evidence", "1", *store, "--unmasked", "--json").json
    assert base64.b64decode(whole["payloadBase64"]) == sent and "zoë1@example.com" in whole["payload"]
    eventgate("rejections", *store, "--export", "fix.jsonl", "--unmasked")
    exported = (tmp_path / "fix.jsonl").read_text()
    cut = json.loads(exported.splitlines()[1])
    assert (cut["payload"], base64.b64decode(cut["payloadBase64"])) == (None, sent[:-1])
    (tmp_path / "fix.jsonl").write_text(exported.replace("UNSET", "EXPRESS"))
    assert confirmed(eventgate, "replay", *store, "--corrections", "fix.jsonl")["acceptedEvents"] == 1
    assert "EXPRESS" in eventgate("evidence", "1", *store, "--json").json["correction"]


def test_a_revision_is_held_until_it_is_listed_and_then_meets_what_was_accepted(eventgate, tmp_path, address):
    newer = SCHEMA | {"fields": [{"name": "note", "type": ["null", "string"]}, *SCHEMA["fields"]]}
    (tmp_path / "new.avsc").write_text(json.dumps(newer))
    first = contract_file(tmp_path, "{format: avro, schema: {a1: shipments.avsc}}")
    note = ("  due_on: {", "  note: {type: string, required: false, compare: false}\n  due_on: {")
    second = contract_file(tmp_path, "{format: avro, schema: {a1: shipments.avsc, b2: new.avsc}}", 2, note)
    lines = [envelope(1, as_avro(shipment(1)), **{REVISION: "a1"})]
    lines += [envelope(n + 1, as_avro(shipment(n, note="x"), newer), **{REVISION: "b2"}) for n in (1, 2)]
    store, path = ("--store", address, "--json"), write_lines(tmp_path / "m.jsonl", lines)
    assert eventgate("run", path, "--envelope", "pubsub", "--contract", first, *store).json["reasons"] == {
        "payload-schema": 2
    }
    (held,) = eventgate("drift", *store).json["findings"]
    assert (held["change"], held["field"], held["records"]) == ("new-revision", "b2", 2)
    changes = eventgate("contract", "diff", first, second, "--json").json["findings"]
    assert {one["change"] for one in changes} == {"new-revision", "new-column"}
    confirmed(eventgate, "migrate", second, "--store", address)
    (tmp_path / "new.avsc").unlink()
    eventgate("replay", "--all", "--apply", "--reference", "T-2", "--note", "listed", *store)
    assert states(open_store(address)) == {"1": "accepted", "2": "duplicate", "3": "accepted"}


def test_a_feed_that_turns_from_json_to_avro_is_replayed_and_its_resends_are_duplicates(eventgate, tmp_path):
    first, store = contract_file(tmp_path, "json"), open_store("shipments.duckdb")
    write_lines(tmp_path / "old.jsonl", [as_json(shipment(1)), as_json(shipment(2, postage="-1.00"))])
    eventgate("run", "old.jsonl", "--contract", first)
    deliver(store, {"m1": as_avro(shipment(1)), "m3": as_avro(shipment(3))}, first)
    second = contract_file(tmp_path, "avro", 2, ("scale: 2, min: 0", "scale: 2, compare: false"))
    eventgate("migrate", second, "--store", store.address, "--apply", "--reference", "M-1", "--note", "Avro")
    found = confirmed(eventgate, "replay", "--all", "--store", store.address)
    assert [found[key] for key in ("acceptedEvents", "duplicateRecords", "quarantinedRecords")] == [2, 1, 0]


def test_drift_names_what_the_schema_has_and_the_contract_lacks(eventgate, tmp_path):
    edit = ("{type: date, required: false}", "{type: integer, required: false}")
    contract = contract_file(tmp_path, "protobuf", edit=edit)
    deliver(open_store("shipments.duckdb"), [WRITERS["protobuf"](shipment(1)) + b"\x48\x07"], contract)
    findings = eventgate("drift", "--contract", contract, "--json").json["findings"]
    assert [(one["change"], one["field"]) for one in findings] == [("new-column", "#9"), ("changed-type", "due_on")]


def test_erase_finds_a_value_wherever_an_encoding_hides_it(eventgate, tmp_path):
    def to(number, **changes):
        return as_avro(shipment(number, recipient={"email": "ada@example.com", "country": "NL"}, **changes))

    lines = [envelope(1, to(1)), envelope(2, to(2, service="UNSET")), envelope(3, to(3)[:-1])]
    lines += [envelope("", to(4)), envelope(5, to(5))[:-30], envelope(6, as_avro(shipment(6, service="UNSET")))]
    contract = ("--contract", contract_file(tmp_path, "avro"))
    eventgate("run", write_lines(tmp_path / "m.jsonl", lines), "--envelope", "pubsub", *contract)
    (tmp_path / "values.txt").write_text("ada@example.com\n")
    assert confirmed(eventgate, "erase", "--field", "email", "--values", "values.txt", *contract)["erasedRecords"] == 5
    sql = "SELECT record_id FROM {rejections} WHERE payload IS NOT NULL"
    assert open_store("shipments.duckdb").database.rows(sql) == [{"record_id": "6"}]


def test_an_avro_file_is_checked_run_corrected_and_reconciled(eventgate, tmp_path):
    events = [shipment(1), shipment(2), shipment(3, postage=Decimal("-0.01"))]
    (tmp_path / "s.avro").write_bytes(container(events))
    contract = ("--contract", contract_file(tmp_path, "json", edit=UNMASKED), "--json")
    (rejected,) = eventgate("check", "s.avro", *contract).json["quarantined"]
    assert eventgate("run", "s.avro", *contract).json["reasons"] == {"postage-value": 1}
    assert '"postage":"-0.01"' in eventgate("evidence", rejected["recordId"], *contract).json["payload"]
    eventgate("rejections", "--export", "fix.jsonl", *contract)
    (tmp_path / "fix.jsonl").write_text((tmp_path / "fix.jsonl").read_text().replace("-0.01", "1.05"))
    assert confirmed(eventgate, "replay", "--corrections", "fix.jsonl", *contract[:2])["acceptedEvents"] == 1
    (tmp_path / "all.avro").write_bytes(container(map(shipment, (1, 2, 3))))
    write_lines(tmp_path / "m.jsonl", [envelope(n, WRITERS["protobuf"](shipment(n))) for n in (1, 2, 3)])
    messages = ["m.jsonl", "--envelope", "pubsub", "--contract", contract_file(tmp_path, "protobuf")]
    (tmp_path / "some.avro").write_bytes(container(events[:2]))
    for source, same in ((["all.avro"], True), (["some.avro"], False), (messages, True)):
        assert eventgate("reconcile", *source, "shipments.duckdb", "--checkpoint", "c", "--json").json["same"] is same
