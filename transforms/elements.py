"""From what a PCollection holds to messages. No element raises: one that is not JSON becomes a rejection."""

import json
from datetime import date
from decimal import Decimal
from typing import Any

from google.pubsub_v1.types import PubsubMessage

from eventgate.formats.payloads.binary.decoders import AS_DECODED, ENCODING
from eventgate.formats.records import attributes_json
from eventgate.streaming.messages import Message

_from_wire = PubsubMessage.pb().FromString
_DECODED = attributes_json({ENCODING: AS_DECODED})


def message_of(element: Any, micros: int) -> Message:
    """From bytes, text, a dict or one of Beam's PubsubMessages."""
    if isinstance(element, bytes | bytearray):
        return "", bytes(element), None, micros
    if isinstance(element, str):
        return "", element.encode(errors="surrogatepass"), None, micros
    if _is_message(element):
        payload = message_of(element.data or b"", micros)[1]
        record_id = str(element.message_id or "").encode(errors="backslashreplace").decode()
        return record_id, payload, attributes_json(element.attributes), micros
    return "", json_of(element), None, micros


def binary_message_of(element: Any, micros: int) -> Message:
    """For a contract with a `payload`. Text or a dict is a record that has been decoded already."""
    message = message_of(element, micros)
    if isinstance(element, bytes | bytearray) or _is_message(element):
        return message
    return message[0], message[1], _DECODED, micros


def _is_message(element: Any) -> bool:
    return hasattr(element, "attributes") and hasattr(element, "data")


def serialized_message_of(element: Any, micros: int) -> Message:
    """From Pub/Sub's protobuf. The direct runner's source gives objects instead."""
    if type(element) is not bytes:
        return message_of(element, micros)
    message = _from_wire(element)
    attributes = message.attributes
    return message.message_id, message.data, attributes_json(attributes) if attributes else None, micros


def json_of(value: Any) -> bytes:
    try:
        return json.dumps(value, default=_as_text, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError):
        return _described(value)


def _described(value: Any) -> bytes:
    try:
        return f"not JSON: {value!a}".encode()
    except (ValueError, RecursionError):
        return f"not JSON: a {type(value).__name__}".encode()


def _as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(type(value).__name__)
