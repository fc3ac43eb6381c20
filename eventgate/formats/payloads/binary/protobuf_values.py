"""Protobuf's well-known types as JSON values. Each is made from the plain object of its message's fields."""

from typing import Any

from eventgate.formats.payloads.binary.values import Convert, fraction_text, local_text

_BILLION = 10**9
_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")


def _timestamp(parts: dict[str, int]) -> str:
    if not 0 <= parts["nanos"] < _BILLION:
        raise ValueError("nanos are out of range")
    return local_text(parts["seconds"], parts["nanos"]) + "Z"


def _duration(parts: dict[str, int]) -> str:
    seconds, nanos = parts["seconds"], parts["nanos"]
    if abs(nanos) >= _BILLION or seconds * nanos < 0:
        raise ValueError("nanos are out of range")
    return f"{'-' if min(seconds, nanos) < 0 else ''}{abs(seconds)}{fraction_text(abs(nanos))}s"


def _value(parts: dict[str, Any]) -> Any:
    return next(iter(parts.values()), None)


def _json_value(parts: dict[str, Any]) -> Any:
    """A Struct has only doubles, so the 3 of the JSON that it stands for arrives as 3.0."""
    value = _value(parts)
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


WELL_KNOWN: dict[str, Convert] = {
    "google.protobuf.Timestamp": _timestamp,
    "google.protobuf.Duration": _duration,
    "google.protobuf.FieldMask": lambda parts: ",".join(parts["paths"]),
    "google.protobuf.Value": _json_value,
    "google.type.Date": lambda parts: "{year:04d}-{month:02d}-{day:02d}".format_map(parts),
    "google.type.Decimal": _value,
} | {f"google.protobuf.{name}": _value for name in ("Struct", "ListValue", *(f"{w}Value" for w in _WRAPPED))}

KINDS = {"google.protobuf.Timestamp": "timestamp", "google.type.Date": "date", "google.type.Decimal": "decimal"}
