"""Writes a made-up record as Protobuf. What the message cannot hold is left out."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from eventgate.formats.payloads.binary.protobuf import is_map
from eventgate.formats.payloads.binary.protobuf_schema import message_type
from eventgate.formats.payloads.binary.protobuf_values import WELL_KNOWN


class ProtobufWriter:
    def __init__(self, descriptors: bytes, name: str | None, *, as_json: bool) -> None:
        self._class, self._as_json = message_factory.GetMessageClass(message_type(descriptors, name)), as_json

    def __call__(self, record: dict[str, Any]) -> bytes:
        _fill(message := self._class(), record)
        if self._as_json:
            return json_format.MessageToJson(message, indent=None).encode()
        return message.SerializePartialToString(deterministic=True)


def _fill(message: Message, record: dict[str, Any]) -> None:
    for name, value in record.items():
        if (field := message.DESCRIPTOR.fields_by_name.get(name)) is None or value is None:
            continue
        inner = field.message_type
        if not inner or inner.full_name in WELL_KNOWN or is_map(field):
            with suppress(json_format.ParseError, TypeError, ValueError):
                json_format.ParseDict({name: _as_mapped(inner, value)}, message)
        elif field.is_repeated:
            for element in value if isinstance(value, list) else ():
                _fill(getattr(message, name).add(), element if isinstance(element, dict) else {})
        elif isinstance(value, dict):
            _fill(getattr(message, name), value)


def _as_mapped(type_: Descriptor | None, value: Any) -> Any:
    """As Protobuf's JSON mapping has it, where that differs from the decoded value."""
    if isinstance(value, list):
        return [_as_mapped(type_, element) for element in value]
    if type_ and type_.full_name == "google.type.Date":
        return dict(zip(("year", "month", "day"), map(int, str(value).split("-")), strict=True))
    if type_ and type_.full_name == "google.type.Decimal":
        return {"value": str(value)}
    return str(value) if isinstance(value, Decimal) else value
