"""Avro's JSON encoding, in which a union's value is wrapped in its type's name and bytes are Latin-1 text.

fastavro's reader of it fills in defaults, passes over unknown keys and checks no types, so it is not used.
"""

import struct
from typing import Any

from eventgate.formats.payloads.binary.avro_schema import AvroSchema, Type
from eventgate.formats.payloads.binary.avro_values import logical_of
from eventgate.formats.payloads.binary.values import double_value, float_value
from eventgate.support.strict_json import Number

_BITS = {"int": 32, "long": 64}
_AS_SENT = {"null": type(None), "boolean": bool, "string": str}
_WORDS = ("NaN", "Infinity", "-Infinity")


def from_avro_json(schema: AvroSchema, written: Type, value: Any) -> Any:
    """What the binary encoding of the same value decodes to. Raises ValueError if it is not of this type."""
    type_ = schema.resolved(written)
    if isinstance(type_, list):
        return _branch(schema, type_, value)
    kind = type_["type"]
    if kind == "record" and type(value) is dict and value.keys() == {field["name"] for field in type_["fields"]}:
        return {one["name"]: from_avro_json(schema, one["type"], value[one["name"]]) for one in type_["fields"]}
    if kind == "map" and type(value) is dict:
        return {key: from_avro_json(schema, type_["values"], item) for key, item in value.items()}
    if kind == "array" and type(value) is list:
        return [from_avro_json(schema, type_["items"], item) for item in value]
    plain = _scalar(type_, value)
    return logical.convert(plain) if "logicalType" in type_ and (logical := logical_of(type_)) else plain


def _branch(schema: AvroSchema, union: list[Type], value: Any) -> Any:
    if value is not None and (type(value) is not dict or len(value) != 1):
        raise ValueError("a union's value is not wrapped")
    ((label, inner),) = [("null", None)] if value is None else value.items()
    for branch in map(schema.resolved, union):
        if isinstance(branch, dict) and label == branch.get("name", branch["type"]):
            return from_avro_json(schema, branch, inner)
    raise ValueError("the union has no such type")


def _scalar(type_: dict[str, Any], value: Any) -> Any:
    kind = type_["type"]
    if type(value) is _AS_SENT.get(kind) or (kind == "enum" and type(value) is str and value in type_["symbols"]):
        return value
    if kind in _BITS and type(value) is int and -(2 ** (_BITS[kind] - 1)) <= value < 2 ** (_BITS[kind] - 1):
        return value
    if kind in ("float", "double") and (type(value) in (int, Number) or (type(value) is str and value in _WORDS)):
        number = float(bytes(value) if type(value) is Number else str(value))
        return double_value(number) if kind == "double" else _as_float(number)
    if kind in ("bytes", "fixed") and type(value) is str and (kind == "bytes" or len(value) == type_["size"]):
        return value.encode("latin-1")
    raise ValueError(f"not of type {kind}")


def _as_float(number: float) -> Any:
    """Writers print a 32-bit 0.1 as 0.1 or as 0.10000000149011612."""
    try:
        return float_value(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError as error:
        raise ValueError("too large for a float") from error
