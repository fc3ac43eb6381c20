"""Writes a made-up record as Avro. What the schema cannot hold is left out, or becomes its type's zero."""

import base64
import json
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

import fastavro

from eventgate.formats.payloads.binary.avro_schema import Type, parse_avro
from eventgate.formats.payloads.binary.avro_values import PER_SECOND, logical_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_BITS = {"int": 32, "long": 64}
_ZEROS = {"null": None, "string": "", "boolean": False, "int": 0, "long": 0, "float": 0.0, "double": 0.0}


class AvroWriter:
    def __init__(self, text: str, *, as_json: bool) -> None:
        self._schema, self._as_json = parse_avro(text), as_json

    def __call__(self, record: dict[str, Any]) -> bytes:
        value = self._value(self._schema.root, record)
        if self._as_json:
            return json.dumps(value, default=lambda data: data.decode("latin-1")).encode()
        fastavro.schemaless_writer(written := BytesIO(), self._schema.root, value)
        return written.getvalue()

    def _value(self, written: Type, value: Any) -> Any:
        type_ = self._schema.resolved(written)
        if isinstance(type_, list):
            return self._branch(type_, value)
        members = value if isinstance(value, dict) else {}
        if type_["type"] == "record":
            return {one["name"]: self._value(one["type"], members.get(one["name"])) for one in type_["fields"]}
        if type_["type"] == "map":
            return {key: self._value(type_["values"], item) for key, item in members.items()}
        if type_["type"] == "array":
            return [self._value(type_["items"], item) for item in value] if isinstance(value, list) else []
        return _zero(type_) if (plain := _scalar(type_, value)) is None else plain

    def _branch(self, union: list[Type], value: Any) -> Any:
        branches = self._schema.branches(union)
        if not branches or (value is None and len(branches) < len(union)):
            return None
        chosen = max(branches, key=lambda branch: _fit(branch, value))
        label, inner = chosen.get("name", chosen["type"]), self._value(chosen, value)
        return {label: inner} if self._as_json else (label, inner)


def _fit(type_: dict[str, Any], value: Any) -> float:
    if isinstance(value, dict) and type_["type"] == "record":
        return 1 + len(value.keys() & {field["name"] for field in type_["fields"]}) / (1 + len(type_["fields"]))
    if isinstance(value, dict | list):
        return type_["type"] == ("map" if isinstance(value, dict) else "array")
    return _scalar(type_, value) is not None


def _scalar(type_: dict[str, Any], value: Any) -> Any:
    """None if the type has no such value."""
    kind = type_["type"]
    try:
        if logical_of(type_):
            value = _underlying(type_, value)
        elif kind in ("bytes", "fixed"):
            value = base64.b64decode(value, validate=True)
    except (ValueError, TypeError, ArithmeticError, AttributeError):
        return None
    if type(value) in (int, Decimal) and kind in ("float", "double"):
        return float(value)
    if type(value) in (int, Decimal) and kind in _BITS:
        return int(value) if abs(value) < 2 ** (_BITS[kind] - 1) else None
    if type(value) is bytes:
        return value if kind == "bytes" or len(value) == type_["size"] else None
    if type(value) is str:
        return value if kind == "string" or value in type_.get("symbols", ()) else None
    return value if type(value) is bool and kind == "boolean" else None


def _underlying(type_: dict[str, Any], value: Any) -> int | bytes | None:
    name = type_["logicalType"]
    if name == "decimal":
        unscaled = int(Decimal(value).scaleb(type_.get("scale", 0)))
        return unscaled.to_bytes(type_.get("size") or unscaled.bit_length() // 8 + 1, signed=True)
    if name == "date":
        return (date.fromisoformat(value) - _EPOCH.date()).days
    if "timestamp" in name:
        micros = (datetime.fromisoformat(value) - _EPOCH) // timedelta(microseconds=1)
        return micros * PER_SECOND[name.rpartition("-")[2]] // 10**6
    return uuid.UUID(value).bytes if name == "uuid" else None


def _zero(type_: dict[str, Any]) -> Any:
    if type_["type"] == "enum":
        return type_["symbols"][0]
    return _ZEROS.get(type_["type"], bytes(type_.get("size", 1 if logical_of(type_) else 0)))
