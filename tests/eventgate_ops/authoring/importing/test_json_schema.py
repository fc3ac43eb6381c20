import json
from pathlib import Path

import jsonschema
import pytest

from tests.eventgate.checking.rules.cases import reasons
from tests.eventgate_ops.authoring.drafts import accepts, columns

SCHEMA = {
    "title": "Shop order",
    "type": "object",
    "additionalProperties": False,
    "required": ["order_id", "note", "customer"],
    "$defs": {
        "line": {
            "type": "object",
            "additionalProperties": False,
            "required": ["qty"],
            "properties": {"qty": {"type": "integer", "exclusiveMinimum": 0}},
        }
    },
    "properties": {
        "note": {"anyOf": [{"type": "string", "maxLength": 3}, {"type": "null"}], "description": "Free\ntext: yes"},
        "order_id": {"type": "string", "pattern": "^O-[0-9]+$"},
        "code": {"type": "string", "pattern": "ab|^c"},
        "Code": {"enum": ["NO", "007", "a: b"]},
        "price": {"type": "number", "multipleOf": 0.01, "minimum": 0.5},
        "at": {"type": "string", "format": "date-time"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}, "maxItems": 2},
        "customer": {
            "type": "object",
            "additionalProperties": False,
            "required": ["país"],
            "properties": {"país": {"type": "string", "minLength": 2}},
        },
    },
}


def test_the_contract_judges_as_the_json_schema_does(imported):
    contract, lost = imported(SCHEMA, "--identity", "order_id")
    assert (contract.name, lost) == ("Shop_order", [])
    changes = [{}, {"order_id": "xO-1"}, {"note": "four"}, {"code": "xaby"}, {"code": "xc"}, {"Code": "007"}]
    changes += [{"Code": "7"}, {"price": 0.25}, {"price": 2}, {"price": 1.005}, {"other": 1}, {"customer": {}}]
    changes += [{"lines": [{"qty": 1}]}, {"lines": [{"qty": 0}]}, {"lines": [{"qty": 1}] * 3}]
    changes += [{"customer": {"país": "B"}}]
    records = [{"order_id": "O-1", "note": None, "customer": {"país": "BR"}} | change for change in changes]
    valid = jsonschema.Draft202012Validator(SCHEMA).is_valid
    assert [not found for found in reasons(contract, *records)] == list(map(valid, records))


def test_what_is_lost_is_listed(imported, eventgate):
    properties = {
        "mail": {"type": "string", "format": "email", "pattern": "(?!x)"},
        "id": {"type": "string"},
        "either": {"type": ["string", "integer"]},
        "parent": {"$ref": "#"},
        "elsewhere": {"$ref": "other.json"},
        "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
    }
    contract, lost = imported({"properties": properties, "if": {}})
    assert (contract.spec.identity, contract.spec.unknown_fields) == (["id"], "keep")
    assert {where for where, _ in lost} == {*properties, "(root)", "identity"}
    assert ("mail", "format: email") in lost
    outcome = eventgate("contract", "import", "schema.json")
    assert outcome.out.count("# Not carried over") == outcome.err.count("not carried over") == len(lost)


@pytest.mark.parametrize("text", ["", "{", "3", "[]", "[1]", "{}", '{"properties": 1}', '{"properties": {"a": 1}}'])
def test_a_file_that_is_no_schema(eventgate, text):
    Path("schema.json").write_text(text)
    outcome = eventgate("contract", "import", "schema.json")
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("invalid input: schema.json: ")


def record(required=True, **properties):
    return {"type": "object", "properties": properties, "required": list(properties) if required else []}


TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


@pytest.mark.parametrize(
    ("value", "lost"),
    [
        ({"type": "object"}, "type: object"),
        ({"type": "array"}, "type: array"),
        (record(False, a=TEXT), "required"),
        (TEXT | {"pattern": "a", "minLength": 2}, "minLength"),
        ({"oneOf": [TEXT, WHOLE]}, "oneOf"),
    ],
)
def test_a_check_that_is_dropped_is_listed(imported, value, lost):
    ((where, detail),) = imported(record(id=TEXT, v=value), "--identity", "id")[1]
    assert where == "v" and detail.startswith(lost)


def test_a_length_may_be_written_with_a_point(imported):
    contract, lost = imported(record(id=TEXT | {"minLength": 2.0, "maxLength": 3.0}), "--identity", "id")
    assert (lost, accepts(contract, {"id": "a"}, {"id": "ab"}, {"id": "abcd"})) == ([], [False, True, False])


def test_references_lead_to_files_beside_the_schema(imported):
    Path("schemas/common").mkdir(parents=True)
    Path("schemas/common/money.json").write_text(json.dumps(record(cents=WHOLE, unit={"$ref": "a%20b.yaml#/$defs/u"})))
    Path("schemas/common/a b.yaml").write_text("$defs: {u: {enum: [EUR, NO]}}")
    schema = record(
        id=TEXT,
        net={"$ref": "common/money.json"},
        tax={"$ref": "https://shop.example/v1/common/money.json#/properties/cents"},
    )
    schema["$id"] = "https://shop.example/v1/order.json"
    contract, lost = imported(schema, "--identity", "id", name="schemas/order.json")
    assert lost == []
    assert columns(contract.fields) == {"id": "string", "net.cents": "integer", "net.unit": "string", "tax": "integer"}
    assert contract.field("net.unit").spec.one_of == ["EUR", "NO"]


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        ("https://elsewhere.example/a.json", "only files beside"),
        ("missing.json", "no file"),
        ("broken.json", "cannot be parsed"),
        ("circle.json", "leads back"),
        ("#/$defs/none", "no such part"),
    ],
)
def test_a_reference_that_is_not_followed(imported, reference, why):
    Path("broken.json").write_text("{")
    Path("circle.json").write_text('{"$ref": "schema.json"}')
    contract, lost = imported(record(id=TEXT, v={"$ref": reference}), "--identity", "id")
    assert contract.field("v").type == "json"
    assert [(where, why in detail) for where, detail in lost] == [("v", True)]


PAID = record(type={"const": "order.paid"}, amount=WHOLE | {"minimum": 1})
JOINED = record(type={"enum": ["user.created", "user.invited"]}, amount=TEXT)


@pytest.mark.parametrize(
    "schema",
    [
        record(id=TEXT) | {"oneOf": [PAID, JOINED]},
        {
            "oneOf": [{"allOf": [record(id=TEXT), {"$ref": f"#/$defs/{n}"}]} for n in "ab"],
            "$defs": {"a": PAID, "b": JOINED},
        },
        record(id=TEXT, type=TEXT) | {"anyOf": [PAID, JOINED], "discriminator": {"propertyName": "type"}},
    ],
)
def test_alternatives_with_a_constant_become_variants(imported, schema):
    contract, lost = imported(schema, "--identity", "id")
    assert (lost, contract.by.name, columns(contract.common)) == ([], "type", {"id": "string", "type": "string"})
    types, amounts = ("order.paid", "user.created", "user.invited", "other", None), (0, 1, "1", None)
    records = [{"id": "1", "type": type_, "amount": amount} for type_ in types for amount in amounts]
    assert accepts(contract, *records) == list(map(jsonschema.Draft202012Validator(schema).is_valid, records))


def test_the_constant_may_be_nested(imported):
    contract, lost = imported(record(id=TEXT, body={"oneOf": [PAID, JOINED]}), "--identity", "id")
    assert (lost, contract.by.path) == ([], ("body", "type"))
    assert columns(contract.cases[0].fields) == {"body.amount": "integer"}


def test_alternatives_that_share_a_constant_are_listed(imported):
    contract, lost = imported(record(id=TEXT) | {"oneOf": [PAID, PAID | {"title": "again"}]}, "--identity", "id")
    assert (contract.cases, lost) == ((), [("(root)", "oneOf")])


def test_a_schemas_words_cannot_become_keys(imported):
    words = "x\nowner: them\u2028\x85\x1b[2J"
    cases = [record(type={"const": value}, **{words: TEXT | {"description": words, "x": words}}) for value in "aA"]
    contract, _ = imported(record(id=TEXT) | {"oneOf": [*cases, record(type={"const": "?"})]})
    assert (contract.spec.owner, "\x1b" in contract.text) == (None, False)
    assert [case.view for case in contract.cases] == ["events_a", "events_A_2", "events_case_3"]
    assert contract.cases[0].fields[0].name == words
