"""From a record that a program holds to its payload. No value raises: one that is not JSON becomes a rejection."""

import base64
import dataclasses
import json
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from eventgate.contract.model import Contract
from eventgate.fields import places_of

Bytes = bytes | bytearray | memoryview
RECORD_TYPES = "bytes, text, a dict, or a row with named fields"


def payload_of(record: Any, case_keys: frozenset[str] = frozenset()) -> bytes | None:
    """None unless it is one of RECORD_TYPES. In a row, one of `case_keys` that is None is no key."""
    if isinstance(record, dict):
        return json_of(record)
    if isinstance(record, Bytes):
        return bytes(record)
    if isinstance(record, str):
        return record.encode(errors="surrogatepass")
    if (fields := _fields_of(record)) is None:
        return None
    own = {key: value for key, value in fields.items() if value is not None or key not in case_keys}
    return json_of(_named(own))


def case_keys(contract: Contract) -> frozenset[str]:
    """The keys that only some cases have. A row has fixed fields, so it has those of the other cases too."""
    own = places_of(field for case in contract.cases for field in case.fields)
    needed = [*places_of(contract.common), *(place for place in own if place.spec.nullable and place.spec.required)]
    return frozenset(place.path[0] for place in own) - {place.path[0] for place in needed}


def json_of(value: Any) -> bytes:
    try:
        return _encode(value).encode()
    except (TypeError, ValueError, RecursionError):
        return _described(value)


def _fields_of(row: Any) -> Mapping[str, Any] | None:
    if isinstance(row, type):
        return None
    if hasattr(row, "_asdict"):  # a NamedTuple, or one of Beam's rows
        return row._asdict()
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    return row if isinstance(row, Mapping) else None


def _named(value: Any, depth: int = 0) -> Any:
    """With dicts for the rows inside it, since `json` writes a NamedTuple as an array."""
    if value is None or isinstance(value, str | int | float) or depth > 64:  # a payload that deep is rejected
        return value
    if isinstance(value, Bytes):  # as in a Parquet file's row
        return base64.b64encode(value).decode()
    if (fields := _fields_of(value)) is not None:
        return {key: _named(member, depth + 1) for key, member in fields.items()}
    return [_named(item, depth + 1) for item in value] if isinstance(value, list | tuple) else value


def _described(value: Any) -> bytes:
    try:
        return f"not JSON: {value!a}".encode()
    except (ValueError, RecursionError):
        return f"not JSON: a {type(value).__name__}".encode()


def _as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "to_rfc3339"):  # Beam's Timestamp
        return value.to_rfc3339()
    if isinstance(value, np.floating):  # through text, a 32-bit 0.1 stays 0.1
        return float(str(value))
    if isinstance(value, np.integer | np.bool_ | np.ndarray):
        return value.tolist()
    if _fields_of(value) is not None:
        return _named(value)
    raise TypeError(type(value).__name__)


_encode = json.JSONEncoder(default=_as_json, separators=(",", ":")).encode
