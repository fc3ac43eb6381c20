"""What Protobuf's bytes and its JSON encoding decode to, and what is refused."""

import json
import tracemalloc

import msgspec
import pytest
from google.protobuf import json_format, message_factory

from eventgate.formats.payloads.binary.protobuf import ProtobufDecoder
from eventgate.loading.protoc import compile_proto

PROTO = """syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "google/type/decimal.proto";
message All {
  enum Size { SMALL = 0; LARGE = 1; }
  string plain_text = 1; int64 count = 2; Size size = 3; bool flag = 4; repeated float parts = 5; bytes data = 6;
  optional int32 maybe = 7; map<int32, string> names = 8; All inner = 9;
  google.protobuf.Timestamp at = 10; google.protobuf.Duration took = 11; google.protobuf.Int64Value wrapped = 12;
  google.protobuf.Struct free = 13; google.type.Date day = 14; google.type.Decimal exact = 15;
}"""
ZEROS = {"plain_text": "", "count": 0, "size": "SMALL", "flag": False, "parts": [], "data": "", "names": {}}


@pytest.fixture(scope="module")
def decoder():
    return ProtobufDecoder(compile_proto("all.proto", {"all.proto": PROTO}), None)


def plain(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize(
    ("mapped", "decoded"),
    [
        ({}, {}),
        ({"plainText": "é", "count": str(2**63 - 1)}, {"plain_text": "é", "count": 2**63 - 1}),
        ({"size": "LARGE", "maybe": 0, "parts": [0.1], "data": "/w==", "names": {"2": "b"}}, None),
        ({"size": 7}, None),
        ({"inner": {}}, {"inner": ZEROS}),
        ({"at": "2026-01-01T01:00:00.5+01:00"}, {"at": "2026-01-01T00:00:00.500Z"}),
        ({"took": "-1.500s", "wrapped": 0, "free": {"a": [None, True, "x", 1.5]}}, None),
        ({"day": {"year": 2026, "month": 2, "day": 3}}, {"day": "2026-02-03"}),
        ({"exact": {"value": "1.50"}}, {"exact": "1.50"}),
    ],
)
def test_both_encodings_give_the_value_and_the_zeros(decoder, mapped, decoded):
    message = json_format.ParseDict(mapped, message_factory.GetMessageClass(decoder.type)())
    expected = ZEROS | (mapped if decoded is None else decoded)
    assert plain(decoder.from_binary(message.SerializeToString())) == expected
    assert plain(decoder.from_json(json.dumps(mapped).encode(), mapped)) == expected


def test_proto2_has_presence_required_fields_and_only_utf8():
    text = 'syntax = "proto2"; message Old { required string id = 1; optional int32 n = 2 [default = 5]; }'
    old = ProtobufDecoder(compile_proto("old.proto", {"old.proto": text}), None)
    assert old.from_binary(b"\x0a\x01a") == {"id": "a"}
    for data in (b"\x10\x01", b"\x0a\x01\xff"):
        with pytest.raises(ValueError):
            old.from_binary(data)


def test_a_field_that_the_schema_lacks_is_kept_under_its_number(decoder):
    assert plain(decoder.from_binary(b"\x80\x01\x05")) == ZEROS | {"#16": [5]}


@pytest.mark.parametrize(
    "data",
    [b"\x0a\x01\xff", b"\x08\x01", b"\x10", b"\x00", b"\x52\x06\x10\xff\xff\xff\xff\x07", b"\x0a\xff\xff\xff\xff\x07a"],
)
def test_bytes_that_are_no_message_are_refused_without_allocating_a_length(decoder, data):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError):
            decoder.from_binary(data)
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("mapped", [[], {"other": 1}, {"count": "x"}, {"at": 5}, {"inner": 1}, {"size": "HUGE"}])
def test_json_that_is_not_the_messages_is_refused(decoder, mapped):
    with pytest.raises(ValueError):
        decoder.from_json(json.dumps(mapped).encode(), mapped)


def test_a_whole_number_in_a_struct_is_written_as_json_has_it(decoder):
    mapped = {"free": {"count": 3, "parts": [-2, 1.5, 1e300]}}
    message = json_format.ParseDict(mapped, message_factory.GetMessageClass(decoder.type)())
    free = decoder.from_binary(message.SerializeToString())["free"]
    assert json.dumps(free) == '{"count": 3, "parts": [-2, 1.5, 1e+300]}'
