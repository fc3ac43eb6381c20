"""Avro's binary encoding, read strictly by fastavro.

Left to itself, fastavro counts a negative index from the end, takes any byte for true, keeps the last of a map's equal
keys, follows a recursive schema until the process dies, and makes as many empty items as a count says. So it is given
a *plan*: another schema for the same bytes, in which each such place has a logical type of ours that checks it.
"""

import re
import threading
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import Any, NoReturn

import fastavro
from fastavro.read import LOGICAL_READERS

from eventgate.contract.reasons import MAX_DEPTH
from eventgate.formats.payloads.binary.allowance import Allowance, TooLarge
from eventgate.formats.payloads.binary.avro_schema import AvroSchema, Type
from eventgate.formats.payloads.binary.avro_values import logical_of
from eventgate.formats.payloads.binary.values import Convert, double_value, float_value


def _apply(value: Any, plan: Any, _: Any) -> Any:
    return plan["convert"](value)


_OURS = "eventgate"
for _base in ("null", "int", "long", "float", "double", "bytes", "fixed", "array", "record"):
    LOGICAL_READERS[f"{_base}-{_OURS}"] = _apply

_MAY_OVERFLOW = re.compile(rb"[\x80-\xff]{9}").search
_number = threading.local()
_TRUTHS = {b"\x00": False, b"\x01": True}


class AvroBinary:
    """With `bounds_only`, values are neither checked nor converted: it serves to find where a record ends."""

    def __init__(self, schema: AvroSchema, *, bounds_only: bool = False) -> None:
        self._schema, self._bounds_only, self._allowance = schema, bounds_only, Allowance()
        self._plans: dict[tuple[str, int], tuple[Type, bool]] = {}
        # Parsed while it is empty, since parsing would take our keys out of the plan.
        empty: Any = fastavro.parse_schema({"type": "record", "name": "root", "fields": []})
        self._root = empty | _record_of({"value": self._plan(schema.root, 0)[0]})

    def decode(self, payload: bytes) -> Any:
        """Raises ValueError unless the bytes are exactly one value."""
        stream = _CheckedNumbers(payload) if _MAY_OVERFLOW(payload) else BytesIO(payload)
        self._allowance.renew(len(payload))
        value = self._read(stream)
        if stream.tell() != len(payload):
            raise ValueError("bytes follow the record")
        return value

    def split(self, block: bytes, count: int) -> Iterator[bytes]:
        """The bytes of each value. Raises ValueError unless the block is exactly so many."""
        stream, start = BytesIO(block), 0
        self._allowance.renew(len(block))
        for _ in range(count):
            self._read(stream)
            yield block[start : (start := stream.tell())]
        if start != len(block):
            raise ValueError("bytes follow the last record")

    def _read(self, stream: BytesIO) -> Any:
        """The next value. In memory, a read gives at most what is there, whatever length was asked for."""
        try:
            return fastavro.schemaless_reader(stream, self._root)["value"]  # type: ignore[call-overload, index]
        except (EOFError, LookupError, OverflowError) as error:
            raise ValueError("not a value of this schema") from error

    def _plan(self, written: Type, depth: int) -> tuple[Type, bool]:
        """And whether it takes no bytes. A recursive type is written out down to the greatest depth."""
        type_ = self._schema.resolved(written)
        if isinstance(type_, list):
            return _Union(self._plan(branch, depth)[0] for branch in type_), False
        if type_["type"] not in ("record", "array", "map"):
            return self._scalar(type_), type_["type"] == "null" or (type_["type"] == "fixed" and not type_["size"])
        if depth == MAX_DEPTH:
            return _converted({"type": "null"}, _too_deep), False
        if type_["type"] == "record":
            if (key := (type_["name"], depth)) not in self._plans:
                self._plans[key] = self._record(type_, depth)
            return self._plans[key]
        if type_["type"] == "map":
            fields = {"key": self._scalar({"type": "string"}), "value": self._plan(type_["values"], depth + 1)[0]}
            pairs = {"type": "array", "items": _record_of(fields)}
            return pairs if self._bounds_only else _converted(pairs, _mapping), False
        items, empty = self._plan(type_["items"], depth + 1)
        if empty:
            items = _converted(_record_of({"item": items}), lambda record: self._paid_for(record)["item"])
        return {"type": "array", "items": items}, False

    def _record(self, type_: dict[str, Any], depth: int) -> tuple[Type, bool]:
        fields = {field["name"]: self._plan(field["type"], depth + 1) for field in type_["fields"]}
        plan = _record_of({name: plan for name, (plan, _) in fields.items()})
        empty = all(empty for _, empty in fields.values())
        return _converted(plan, self._paid_for) if empty else plan, empty

    def _paid_for(self, record: dict[str, Any]) -> dict[str, Any]:
        self._allowance.spend(len(record) + 1)
        return record

    def _scalar(self, type_: dict[str, Any]) -> Type:
        kind = type_["type"]
        plain = {"type": "int" if kind == "enum" else kind, "size": type_.get("size")}
        if self._bounds_only:
            return "bytes" if kind == "string" else plain
        if kind == "boolean":
            return _converted({"type": "fixed", "size": 1}, _TRUTHS.__getitem__)
        if kind == "enum":
            return _converted(plain, dict(enumerate(type_["symbols"])).__getitem__)
        logical = logical_of(type_)
        if kind in ("bytes", "fixed"):
            return _converted(plain, partial(_not_a_number, logical.convert if logical else bytes))
        if logical:
            convert = logical.convert
            return _converted(plain, (lambda value: convert(_int32(value))) if kind == "int" else convert)
        if check := _CHECKS.get(kind):
            return _converted(plain, check)
        return kind


class _Union(list[Type]):
    def __len__(self) -> int:
        """Compiled code adds this to a negative index before it asks for the item."""
        return 0

    def __getitem__(self, index: Any) -> Any:
        if index < 0:
            raise IndexError(index)
        return list.__getitem__(self, index)


class _CheckedNumbers(BytesIO):
    """Refuses a number of over 64 bits, which fastavro would cut. It reads a number one byte at a time."""

    def __init__(self, payload: bytes) -> None:
        super().__init__(payload)
        _number.continued = 0

    def read(self, size: int | None = -1) -> bytes:
        data = BytesIO.read(self, size)
        if len(data) != 1 or size != 1:
            _number.continued = 0
        elif _number.continued == 9 and data[0] > 1:
            raise OverflowError
        else:
            _number.continued = _number.continued + 1 if data[0] > 127 else 0
        return data


def _not_a_number(convert: Convert, data: bytes) -> Any:
    """A value of one byte is read as a number's bytes are, and must not count for the next number."""
    _number.continued = 0
    return convert(data)


def _converted(plan: dict[str, Any], convert: Convert) -> dict[str, Any]:
    return plan | {"logicalType": _OURS, "convert": convert}


def _record_of(fields: dict[str, Type]) -> dict[str, Any]:
    return {"type": "record", "fields": [{"name": name, "type": plan} for name, plan in fields.items()]}


def _mapping(pairs: list[dict[str, Any]]) -> dict[str, Any]:
    mapping = {pair["key"]: pair["value"] for pair in pairs}
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _int32(value: int) -> int:
    if not -(2**31) <= value < 2**31:
        raise OverflowError
    return value


def _too_deep(_: None) -> NoReturn:
    raise TooLarge


_CHECKS: dict[str, Convert] = {"int": _int32, "float": float_value, "double": double_value}
