"""What Avro's bytes and its JSON encoding decode to, and what is refused."""

import json
import struct
import tracemalloc

import msgspec
import pytest

from eventgate.formats.payloads.binary.allowance import TooLarge
from eventgate.formats.payloads.binary.avro import AvroDecoder
from eventgate.support import strict_json
from tests.shipments import as_avro


def record_of(type_):
    return {"type": "record", "name": "R", "fields": [{"name": "v", "type": type_}]}


def decoder(type_):
    return AvroDecoder(json.dumps(record_of(type_)))


def logical(base, name, /, **others):
    return {"type": base, "logicalType": name, **others}


def long(number):
    return as_avro(number, "long")


def text_of(value):
    return msgspec.json.encode(value["v"]).decode()


FIXED = {"name": "F", "size": 16}
ENUM = {"type": "enum", "name": "E", "symbols": ["A", "B"]}
NULLS = {"type": "array", "items": "null"}


@pytest.mark.parametrize(
    ("type_", "data", "encoded", "decoded"),
    [
        ("long", long(-(2**63)), str(-(2**63)), str(-(2**63))),
        ("float", struct.pack("<f", 0.1), "0.10000000149011612", "0.1"),
        ("double", struct.pack("<d", float("nan")), '"NaN"', "NaN"),
        ("bytes", b"\x02\xff", '"\\u00ff"', '"/w=="'),
        ("boolean", b"\x01", "true", "true"),
        (ENUM, b"\x02", '"B"', '"B"'),
        (["null", ENUM], b"\x02\x00", '{"E": "A"}', '"A"'),
        (["null", "int"], b"\x00", "null", "null"),
        ({"type": "map", "values": "int"}, b"\x02\x02k\x04\x00", '{"k": 2}', '{"k":2}'),
        ({"type": "array", "items": "int"}, b"\x03\x04\x02\x04\x00", "[1, 2]", "[1,2]"),
        (logical("bytes", "decimal", precision=2, scale=2), b"\x02\xfb", '"\\u00fb"', '"-0.05"'),
        (logical("bytes", "decimal", precision=2), b"\x04\x30\x39", '"09"', '"12345"'),
        (logical("int", "date"), long(-1), "-1", '"1969-12-31"'),
        (logical("int", "date"), long(3_000_000), "3000000", '"10183-09-21"'),
        (logical("long", "timestamp-millis"), long(-1), "-1", '"1969-12-31T23:59:59.999Z"'),
        (logical("long", "timestamp-nanos"), long(1), "1", '"1970-01-01T00:00:00.000000001Z"'),
        (logical("long", "local-timestamp-micros"), long(1), "1", '"1970-01-01T00:00:00.000001"'),
        (logical("int", "time-millis"), long(61_500), "61500", '"00:01:01.500"'),
        (logical("fixed", "uuid", **FIXED), b"0" * 16, f'"{"0" * 16}"', '"30303030-3030-3030-3030-303030303030"'),
        (logical("long", "made-up"), long(7), "7", "7"),
    ],
)
def test_both_encodings_give_the_value(type_, data, encoded, decoded):
    payload = f'{{"v": {encoded}}}'.encode()
    assert text_of(decoder(type_).from_binary(data)) == decoded
    assert text_of(decoder(type_).from_json(payload, strict_json.loads(payload))) == decoded


@pytest.mark.parametrize(
    ("type_", "data"),
    [
        ("boolean", b"\x02"),
        ("int", long(2**31)),
        ("long", b"\xff" * 9 + b"\x03"),
        ("long", b"\x80" * 11 + b"\x00"),
        ("string", b"\x02\xff"),
        ("string", b"\x01a"),
        (ENUM, b"\x01"),
        (ENUM, b"\x04"),
        (["null", "int"], b"\x01\x02"),
        ({"type": "map", "values": "int"}, b"\x04\x02k\x02\x02k\x04\x00"),
        (logical("bytes", "decimal", precision=2), b"\x00"),
    ],
)
def test_bytes_that_are_no_value_are_refused(type_, data):
    with pytest.raises(ValueError):
        decoder(type_).from_binary(data)


@pytest.mark.parametrize("text", ['{"v": 1}', '{"v": {"long": 1}}', '{"v": {"int": "1"}}', "{}", '{"v": null, "w": 1}'])
def test_json_that_is_not_the_schemas_is_refused(text):
    with pytest.raises(ValueError):
        decoder(["null", "int"]).from_json(text.encode(), json.loads(text))


@pytest.mark.parametrize(
    "type_",
    [
        "string",
        "bytes",
        NULLS,
        {"type": "array", "items": NULLS},
        {"type": "array", "items": "long"},
        {"type": "map", "values": "null"},
        {"type": "array", "items": {"type": "record", "name": "Empty", "fields": []}},
    ],
)
@pytest.mark.parametrize("length", [2**27, 2**62, -(2**62)])
def test_a_length_allocates_no_more_than_the_payload_could_hold(type_, length):
    reader = decoder(type_)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError):
            reader.from_binary(long(length) * 2 + b"\x00\x00")
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()


def test_a_high_byte_before_a_long_number_is_no_part_of_it():
    pair = {"type": "record", "name": "P", "fields": [{"name": "a", "type": "bytes"}, {"name": "b", "type": "long"}]}
    assert decoder(pair).from_binary(b"\x02\xff" + long(2**60)) == {"v": {"a": b"\xff", "b": 2**60}}


def test_a_recursive_type_is_followed_to_the_greatest_depth():
    linked = decoder(["null", "R"])
    assert linked.from_binary(b"\x02\x02\x00") == {"v": {"v": {"v": None}}}
    with pytest.raises(TooLarge):
        linked.from_binary(b"\x02" * 100_000 + b"\x00")
