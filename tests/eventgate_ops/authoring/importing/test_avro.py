import json
from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import fastavro
import pytest

from eventgate.loading import load_contract
from tests.eventgate_ops.authoring.drafts import columns, stored_event


def record(name, **types):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": type_} for key, type_ in types.items()]}


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


ORDER = record(
    "shop.Order",
    id="long",
    at=logical("long", "timestamp-micros"),
    day=["null", logical("int", "date")],
    total=logical("bytes", "decimal", precision=10, scale=2),
    state={"type": "enum", "name": "State", "symbols": ["NEW", "NO"]},
    to=record("Address", city="string", floor=["null", "int"]),
    sender=["null", "Address"],
    lines={"type": "array", "items": record("Line", weight="double", gift="boolean")},
    tags={"type": "array", "items": "string"},
)
RECORD = {
    "id": 1,
    "at": datetime(2026, 1, 31, 10, tzinfo=UTC),
    "day": date(2026, 1, 31),
    "total": Decimal("12.50"),
    "state": "NEW",
    "to": {"city": "Rio", "floor": None},
    "sender": None,
    "lines": [{"weight": 0.1, "gift": False}],
    "tags": ["a"],
}


def test_the_contract_accepts_a_message_of_its_schema(imported, eventgate):
    more = record(
        "More",
        raw="bytes",
        labels={"type": "map", "values": "int"},
        either=["int", "string"],
        local=logical("long", "local-timestamp-millis"),
        clock=logical("int", "time-millis"),
        nothing="null",
    )
    schema = ORDER | {"fields": ORDER["fields"] + more["fields"]}
    values = {"raw": b"\xff", "labels": {"a": 1}, "either": "x", "local": 1000, "clock": 1000, "nothing": None}
    fastavro.schemaless_writer(payload := BytesIO(), schema, RECORD | values)
    contract, _ = imported(schema, name="order.avsc")
    row = stored_event(eventgate, contract, payload.getvalue(), "total, to_city, raw, labels, clock, epoch(local)")
    assert row == (Decimal("12.50"), "Rio", "/w==", '{"a":1}', "00:00:01", 1)


def test_an_avro_schema_gives_a_payload_contract(imported):
    contract, lost = imported(ORDER, "--identity", "id", name="order.avsc")
    assert (contract.name, contract.spec.payload.format, lost) == ("Order", "avro", [])
    assert columns(contract.fields) == {
        "id": "integer",
        "at": "timestamp",
        "day": "date?",
        "total": "decimal(10,2)",
        "state": "string",
        "to.city": "string",
        "to.floor": "integer?",
        "sender.city": "string?",
        "sender.floor": "integer?",
        "lines": "array<weight float, gift boolean>",
        "tags": "array<string>",
    }
    assert contract.field("state").spec.one_of == ["NEW", "NO"]


@pytest.mark.parametrize(
    ("type_", "taken_as", "said"),
    [
        ({"type": "map", "values": "int"}, "json", "a map"),
        (["int", "string"], "json", "int or string"),
        (["null", "R"], "json", "inside itself"),
        ({"type": "array", "items": ["null", "int"]}, "json", "nulls"),
        ("null", "json", "always null"),
        ("bytes", "string", "Base64"),
        (logical("long", "local-timestamp-millis"), "timestamp", "time zone"),
        (logical("int", "time-millis"), "string", "time-millis"),
        (logical("string", "colour"), "string", "colour"),
        (logical("bytes", "decimal", precision=50, scale=2), "decimal", "38 digits"),
    ],
)
def test_what_a_column_cannot_say_is_listed(imported, type_, taken_as, said):
    contract, lost = imported(record("R", id="string", v=type_), "--identity", "id", name="r.avsc")
    assert (contract.field("v").type, [(where, said in what) for where, what in lost]) == (taken_as, [("v", True)])


def test_one_of_several_records(imported):
    contract, lost = imported([record("A", id="string", a="int"), record("B", id="string")], name="r.avsc")
    assert columns(contract.fields) == {"id": "string", "a": "integer?"}
    assert [where for where, _ in lost] == ["(root)", "identity"]


def test_the_schema_is_found_from_where_the_contract_is_saved(eventgate):
    Path("contracts").mkdir()
    Path("order.json").write_text(json.dumps(ORDER))
    arguments = ("contract", "import", "order.json", "--output", "contracts/order.yaml")
    assert eventgate(*arguments).status == 0
    assert load_contract("contracts/order.yaml").spec.payload.schema == "../order.json"
    assert "exists already" in eventgate(*arguments).err
    assert "no folder" in eventgate(*arguments[:-1], "nowhere/order.yaml").err


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "cannot be parsed"), ('"int"', "a record"), (json.dumps(record("R", v="Other")), "Other is not known")],
)
def test_a_broken_schema(refusal, text, message):
    assert message in refusal("r.avsc", text)
