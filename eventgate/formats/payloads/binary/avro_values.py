"""Avro's logical types as JSON values. fastavro's own round decimals, and fail on far years."""

import struct
import uuid
from typing import Any, NamedTuple

from eventgate.formats.payloads.binary.values import Convert, clock_text, date_text, local_text

PER_SECOND = {"millis": 10**3, "micros": 10**6, "nanos": 10**9}
_MAX_SCALE = 1000


class Logical(NamedTuple):
    convert: Convert
    kind: str | None = None


def logical_of(type_: dict[str, Any]) -> Logical | None:
    """None also for one that is not known or does not fit its type, which Avro says to pass over."""
    name, base, size = str(type_.get("logicalType")), type_["type"], type_.get("size")
    family, _, unit = name.rpartition("-")
    scale = type_.get("scale", 0)
    if name == "decimal" and base in ("bytes", "fixed") and type(scale) is int and 0 <= scale <= _MAX_SCALE:
        return Logical(lambda data: _decimal(data, scale), "decimal")
    if (name, base) == ("date", "int"):
        return Logical(date_text, "date")
    if family in ("timestamp", "local-timestamp") and unit in PER_SECOND and base == "long":
        zone = "Z" if family == "timestamp" else ""
        return Logical(lambda ticks: local_text(*_seconds(ticks, unit)) + zone, "timestamp")
    if (name, base) in (("time-millis", "int"), ("time-micros", "long")):
        return Logical(lambda ticks: clock_text(*_seconds(ticks, unit)))
    if (name, base, size) == ("uuid", "fixed", 16):
        return Logical(lambda data: str(uuid.UUID(bytes=data)))
    if (name, base, size) == ("duration", "fixed", 12):
        return Logical(lambda data: dict(zip(("months", "days", "millis"), struct.unpack("<3I", data), strict=True)))
    return None


def _seconds(ticks: int, unit: str) -> tuple[int, int]:
    seconds, rest = divmod(ticks, PER_SECOND[unit])
    return seconds, rest * 10**9 // PER_SECOND[unit]


def _decimal(data: bytes, scale: int) -> str:
    if not data:
        raise ValueError("a decimal has at least one byte")
    unscaled = int.from_bytes(data, signed=True)
    if not scale:
        return str(unscaled)
    digits = str(abs(unscaled)).zfill(scale + 1)
    return f"{'-' if unscaled < 0 else ''}{digits[:-scale]}.{digits[-scale:]}"
