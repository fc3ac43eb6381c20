"""The `payload` key: schemas are found, checked, hashed and kept with the contract."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

from eventgate import InvalidInput, load_contract
from eventgate.formats.payloads.binary.protobuf_schema import message_type

AVRO = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}]})
PROTO = """syntax = "proto3"; package shop;
import "google/protobuf/timestamp.proto";
import "google/type/date.proto";
import "shop/money.proto"; // import "absent.proto";
message Order { string id = 1; Money total = 2; google.protobuf.Timestamp at = 3; google.type.Date day = 4; }
"""
MONEY = 'syntax = "proto3"; package shop; import "unit.proto"; message Money { Unit unit = 1; }'
UNIT = 'syntax = "proto3"; package shop; enum Unit { EUR = 0; }'
TREE = {"shop/order.proto": PROTO, "shop/money.proto": MONEY, "shop/unit.proto": UNIT}


def loaded(folder, payload, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    (folder / "c.yaml").write_text(
        f"name: c\nversion: 1\nidentity: id\nfields: {{id: {{type: string}}}}\npayload: {payload}"
    )
    return load_contract(folder / "c.yaml")


def test_a_pickled_contract_needs_no_file(tmp_path):
    contract = loaded(tmp_path / "own", "{format: protobuf, schema: shop/order.proto, message: shop.Order}", TREE)
    shutil.rmtree(tmp_path / "own")
    copy = pickle.loads(pickle.dumps(contract))
    (file,) = copy.schemas.values()
    assert (copy.hash, file.text, dict(file.imports)) == (
        contract.hash,
        PROTO,
        {"shop/money.proto": MONEY, "unit.proto": UNIT},
    )
    assert list(message_type(file.descriptors, None).fields_by_name) == ["id", "total", "at", "day"]
    from_set = loaded(tmp_path, "{format: protobuf, schema: order.desc}", {"order.desc": file.descriptors})
    assert from_set.schemas[""].descriptors == file.descriptors


def test_the_hash_follows_the_schemas_text_and_not_their_names(tmp_path):
    def avro(schema, text):
        return loaded(tmp_path, f"{{format: avro, schema: {schema}}}", {"a.avsc": text, "b.avsc": text}).hash

    assert avro("a.avsc", AVRO + "\n") == avro("b.avsc", AVRO + "\r\n")
    changed = avro("a.avsc", AVRO.replace("string", "long"))
    assert len({avro("a.avsc", AVRO), changed, avro("{12345678: a.avsc}", AVRO), avro("{0e1: a.avsc}", AVRO)}) == 4
    payload = "{format: protobuf, schema: shop/order.proto}"
    other_unit = TREE | {"shop/unit.proto": UNIT.replace("EUR", "USD")}
    assert loaded(tmp_path, payload, TREE).hash != loaded(tmp_path, payload, other_unit).hash


@pytest.mark.parametrize(
    ("payload", "text", "message"),
    [
        ("{format: thrift, schema: s}", "", "payload.format: 'thrift' is not known; use one of avro, protobuf"),
        ("{format: avro}", "", "payload.schema: is missing"),
        ("{format: avro, schema: {r1: gone}}", "", "payload.schema.r1: .*gone: No such file"),
        ("{format: avro, schema: s, message: A}", AVRO, "payload.message: only Protobuf"),
        ("{format: avro, schema: s}", "{\n,", "payload.schema: s: line 2"),
        ("{format: avro, schema: s}", '"string"', "give a schema of type record"),
        ("{format: avro, schema: s}", '{"type": "record"}', "not an Avro schema"),
        ("{format: avro, schema: s}", "7", "s: "),
        ("{format: avro, schema: s}", AVRO.replace("string", "text"), "the type text is not known"),
        (
            "{format: avro, schema: s}",
            AVRO.replace('"string"', '{"type": "list", "items": "int"}'),
            "s: the type list is not known; define",
        ),
        ("{format: avro, schema: {'': s}}", AVRO, "c.yaml: payload.schema: expected `str` of length >= 1 as a key"),
        ("{format: protobuf, schema: S.PROTO}", "message {", "S.PROTO:1:9: Expected message name"),
        ("{format: protobuf, schema: s}", UNIT, "not a whole descriptor set"),
        ("{format: protobuf, schema: s.proto}", "message {", "s.proto:1:9: Expected message name"),
        ("{format: protobuf, schema: s.proto}", MONEY, "unit.proto: File not found"),
        ("{format: protobuf, schema: s.proto}", "message A {} message B {}", "set `message` to one of A, B"),
        ("{format: protobuf, schema: s.proto, message: A}", "package p; message A {}", "no message A; .* p.A"),
    ],
)
def test_a_mistake_is_named(tmp_path, payload, text, message):
    with pytest.raises(InvalidInput, match=message):
        loaded(tmp_path, payload, {"s": text, "s.proto": text, "S.PROTO": text})


def test_a_stored_contract_is_restored_without_the_decoders(tmp_path):
    kept = pickle.dumps(loaded(tmp_path, "{format: avro, schema: s}", {"s": AVRO}))
    script = "import pickle, sys; pickle.load(sys.stdin.buffer).hash; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], input=kept, capture_output=True, check=True).stdout.split()
    assert b"eventgate.contract.model" in modules
    assert not {b"fastavro", b"google.protobuf", b"grpc_tools"} & set(modules)
