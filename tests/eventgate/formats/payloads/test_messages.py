"""Avro and Protobuf messages through the gate's one check."""

import json
from decimal import Decimal
from random import Random

import pytest

from eventgate import load_contract
from eventgate.checking.checks import check, identify, reasons_of
from eventgate.formats.payloads.binary import decoders
from eventgate.formats.records import attributes_json, make_records
from eventgate.streaming.messages import records_of
from eventgate.streaming.routing import router
from tests import shipments
from tests.shipments import ENCODING, REVISION, as_avro, as_json, contract_file, shipment

WAYS = {
    "avro": ("avro", as_avro, {}),
    "avro as JSON": ("avro", shipments.as_avro_json, {ENCODING: "JSON"}),
    "protobuf": ("protobuf", shipments.as_protobuf, {ENCODING: "BINARY", REVISION: "any"}),
    "protobuf as JSON": ("protobuf", shipments.as_protobuf_json, {ENCODING: "JSON"}),
}
EVENTS = [*map(shipment, range(30)), shipment(30, service="UNSET"), shipment(31, shipment_id="")]


def messages(payloads, attributes):
    return [(f"m{at:06d}", payload, attributes_json(attributes), 0) for at, payload in enumerate(payloads)]


def checked(contract, payloads, attributes=None):
    rows = check(contract, records_of(messages(payloads, attributes))).sort_by("record_id").to_pylist()
    for row in rows:
        row["reasons"] = [one.code for one in reasons_of(contract, int.from_bytes(row["faults"] or b"", "little"))]
    return [{key: row[key] for key in ("event_id", "fingerprint", "values", "extra", "reasons")} for row in rows]


def own_contract(folder, schema, text, name="s.avsc"):
    (folder / name).write_text(schema if isinstance(schema, str) else json.dumps(schema))
    payload = f"{{format: {'avro' if name.endswith('avsc') else 'protobuf'}, schema: {name}}}"
    (folder / "c.yaml").write_text(f"name: c\nversion: 1\nidentity: id\npayload: {payload}\n{text}")
    return load_contract(folder / "c.yaml")


def record_of(**types):
    return {"type": "record", "name": "R", "fields": [{"name": name, "type": one} for name, one in types.items()]}


@pytest.mark.parametrize("way", WAYS)
def test_the_same_events_give_the_same_values_and_fingerprints_as_json(tmp_path, way, monkeypatch):
    monkeypatch.setattr(decoders, "_BATCH_BYTES", 1000)
    payload, write, attributes = WAYS[way]
    expected = checked(load_contract(contract_file(tmp_path, "json")), map(as_json, EVENTS))
    assert [row["reasons"] for row in expected] == [[]] * 30 + [["service-value"], ["shipment_id-format"]]
    assert checked(load_contract(contract_file(tmp_path, payload)), map(write, EVENTS), attributes) == expected


@pytest.mark.parametrize("way", WAYS)
def test_cut_padded_and_random_bytes_are_judged_and_routed_alike(tmp_path, way):
    payload, write, attributes = WAYS[way]
    contract, random, whole = load_contract(contract_file(tmp_path, payload)), Random(7), write(shipment(5))
    cut = checked(contract, [whole[:end] for end in range(len(whole))], attributes)
    # Protobuf that is cut between two fields is a whole message with fewer of them.
    decoded = [row for row in cut if row["reasons"] != ["payload-syntax"]]
    assert len(decoded) == (8 if way == "protobuf" else 0)
    padded = checked(contract, [whole + tail for tail in (b"\0", b"\xff", b"\0" * 9)], attributes)
    assert [row["reasons"] for row in padded] == [["payload-syntax"]] * 3
    damaged = [random.randbytes(random.randrange(40)) for _ in range(1500)]
    for _ in range(1500):
        at = random.randrange(len(whole))
        damaged.append(whole[:at] + random.randbytes(random.randrange(3)) + whole[at + random.randrange(3) :])
    rows, sent = checked(contract, damaged, attributes), messages(damaged, attributes)
    assert all(row["reasons"] for row in rows[:1500]) and len(rows) == 3000
    assert identify(contract, records_of(sent)).to_pylist() == [row["event_id"] for row in rows]
    assert all(row["event_id"] in (None, key) for row, key in zip(rows, router(contract)(sent), strict=True))


def test_the_revision_chooses_the_writers_schema(tmp_path):
    backwards = shipments.SCHEMA | {"fields": shipments.SCHEMA["fields"][::-1]}
    (tmp_path / "b.avsc").write_text(json.dumps(backwards))
    contract = load_contract(contract_file(tmp_path, "{format: avro, schema: {a1: shipments.avsc, b2: b.avsc}}"))
    first, second = as_avro(shipment(1)), as_avro(shipment(1), backwards)
    sent = [(first, "a1", "BINARY"), (second, "b2", "BINARY"), (first, "c3", "BINARY"), (first, "a1", "OTHER")]
    attributes = [attributes_json({REVISION: revision, ENCODING: encoding}) for _, revision, encoding in sent]
    records = make_records(list("abcde"), [*(one[0] for one in sent), first], attributes=[*attributes, None])
    rows = check(contract, records).sort_by("record_id").to_pylist()
    assert rows[0]["fingerprint"] == rows[1]["fingerprint"] is not None
    reasons = [reasons_of(contract, int.from_bytes(row["faults"], "little")) for row in rows[2:]]
    assert [one.code for (one,) in reasons] == ["payload-schema", "payload-syntax", "payload-schema"]


def test_a_typed_value_needs_no_format_and_no_scale_of_the_fields(tmp_path):
    wide = {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 9}
    instant = {"type": "long", "logicalType": "timestamp-millis"}
    schema = record_of(id=wide, price=wide, at=instant, plain="long", all={"type": "array", "items": wide})
    fields = """fields:
  id: {type: integer}
  price: {type: decimal, scale: 2, decimal_separator: ","}
  at: {type: timestamp, format: epoch_s}
  plain: {type: timestamp, format: epoch_s}
  all: {type: array, items: float}"""
    contract = own_contract(tmp_path, schema, fields)
    event = {"id": Decimal(70), "price": Decimal("1.5"), "at": 2000, "plain": 2, "all": [Decimal("0.25")]}
    payloads = [as_avro(one, schema) for one in (event, event | {"price": Decimal("1.505")})]
    good, finer = checked(contract, payloads)
    assert [good["values"][key] for key in ("id", "price", "all")] == [70, Decimal("1.50"), [0.25]]
    assert good["values"]["at"] == good["values"]["plain"] and finer["reasons"] == ["price-format"]
    assert router(contract)(messages(payloads, None)) == ["70", "70"]


VARIANTS = """unknown_fields: %s
fields: {id: {type: string}, type: {type: string}}
variants:
  by: type
  cases:
    paid: {fields: {amount: {type: integer}}}
    named: {fields: {name: {type: string, nullable: true}}}
"""
SHARED = 'syntax = "proto3"; message R { string id = 1; string type = 2; int64 amount = 3; optional string name = 4; }'


@pytest.mark.parametrize("unknown", ["reject", "keep"])
@pytest.mark.parametrize("format_", ["avro", "protobuf"])
def test_the_unset_fields_of_other_cases_are_no_unknown_keys(tmp_path, format_, unknown):
    schema = record_of(id="string", type="string", amount="long", name=["null", "string"])
    events = [("paid", 0, None), ("named", 0, "n"), ("named", 0, None), ("named", 5, "n"), ("paid", 1, "")]
    events = [{"id": "e", "type": type_, "amount": amount, "name": name} for type_, amount, name in events]
    if format_ == "avro":
        contract, payloads = own_contract(tmp_path, schema, VARIANTS % unknown), [as_avro(e, schema) for e in events]
    else:
        contract, payloads = own_contract(tmp_path, SHARED, VARIANTS % unknown, "s.proto"), map(as_json, events)
    rows = checked(contract, payloads, {ENCODING: "BINARY" if format_ == "avro" else "JSON"})
    others = [([], '{"amount":5}'), ([], '{"name":""}')] if unknown == "keep" else [(["payload-fields"], None)] * 2
    assert [(row["reasons"], row["extra"]) for row in rows] == [([], None)] * 3 + others
