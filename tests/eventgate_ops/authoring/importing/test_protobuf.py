from pathlib import Path

import pytest
from google.protobuf import json_format, message_factory

from eventgate.formats.payloads.binary.protobuf_schema import message_type
from tests.eventgate_ops.authoring.drafts import columns, stored_event

ORDER = """
syntax = "proto3";
package shop;
import "google/protobuf/descriptor.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "address.proto";
extend google.protobuf.FieldOptions { int32 least = 50000; }
message Order {
  enum State { NEW = 0; NO = 1; }
  string id = 1;
  google.protobuf.Timestamp at = 2;
  google.type.Date day = 3;
  optional int32 count = 4 [(least) = 1];
  uint64 serial = 5;
  State state = 6;
  Address to = 7;
  repeated Line lines = 8;
  repeated string tags = 9;
  map<string, int32> labels = 10;
  oneof payment { string card = 11 [debug_redact = true]; bytes token = 12; }
  google.protobuf.BoolValue gift = 13;
  Order parent = 14;
}
message Line { double weight = 1; }
"""


def test_a_proto_file_gives_a_payload_contract(imported, eventgate):
    Path("address.proto").write_text('syntax = "proto2"; package shop; message Address { required string city = 1; }')
    contract, lost = imported(ORDER, "--identity", "id", name="order.proto")
    assert (contract.name, contract.spec.payload.message) == ("Order", "shop.Order")
    assert columns(contract.fields) == {
        "id": "string",
        "at": "timestamp?",
        "day": "date?",
        "count": "integer?",
        "serial": "decimal(20,0)",
        "state": "string",
        "to.city": "string?",
        "lines": "array<weight float>",
        "tags": "array<string>",
        "labels": "json",
        "card": "string?",
        "token": "string?",
        "gift": "boolean?",
        "parent": "json?",
    }
    assert [where for where, _ in lost] == ["count", "labels", "token", "parent"]
    assert (contract.field("state").spec.one_of, contract.field("card").sensitive) == (["NEW", "NO"], True)

    values = {"id": "O-1", "at": "2026-01-31T10:00:00Z", "day": {"year": 2026, "month": 1, "day": 31}, "gift": False}
    values |= {"serial": 2**64 - 1, "lines": [{}], "labels": {"a": 1}, "token": "/w==", "parent": {"id": "O-0"}}
    (file,) = contract.schemas.values()
    message = message_factory.GetMessageClass(message_type(file.descriptors, "shop.Order"))()
    payload = json_format.ParseDict(values, message).SerializeToString()
    row = stored_event(eventgate, contract, payload, "serial, state, gift, token, count, _extra")
    assert row == (2**64 - 1, "NEW", False, "/w==", None, None)


def test_one_of_several_messages_has_to_be_named(imported, refusal):
    text = 'syntax = "proto3"; message A { string a = 1; } message B { string b = 1; }'
    assert "give --message, one of A, B" in refusal("two.proto", text)
    assert columns(imported(text, "--message", "B", name="two.proto")[0].fields) == {"b": "string"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.proto", "message {", "a.proto:1:"),
        ("a.proto", "", "no message"),
        ("a.desc", "nonsense", "not a whole descriptor set"),
    ],
)
def test_a_broken_schema(refusal, name, text, message):
    assert message in refusal(name, text)


def test_a_suffix_may_be_in_capitals(imported):
    contract, _ = imported('syntax = "proto3"; message Ping { string id = 1; }', name="PING.PROTO")
    assert (contract.spec.payload.format, [field.name for field in contract.fields]) == ("protobuf", ["id"])
