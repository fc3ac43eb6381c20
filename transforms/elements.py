"""From what a PCollection holds to messages. A bad record never raises; an element that is no record does."""

from collections.abc import Mapping
from typing import Any

from google.pubsub_v1.types import PubsubMessage

from eventgate.contract import Contract
from eventgate.formats.payloads.binary.decoders import AS_DECODED, ENCODING
from eventgate.formats.python_records import RECORD_TYPES, Bytes, case_keys, payload_of
from eventgate.formats.records import attributes_json
from eventgate.streaming.messages import Message

_from_wire = PubsubMessage.pb().FromString
_KAFKA_KEY = "key"
_OF_PUBSUB = ("data", "attributes", "message_id")
_OF_KAFKA = ("topic", "partition", "offset", "key", "value", "headers")


class Elements:
    def __init__(self, contract: Contract) -> None:
        self._case_keys = case_keys(contract)
        self._is_binary = bool(contract.spec.payload)

    def message(self, element: Any, micros: int) -> Message:
        if type(element) is bytes:
            return "", element, None, micros
        if not isinstance(element, dict | str):
            if _has(element, _OF_PUBSUB):
                payload = self._payload(element.data or b"")
                return _storable(element.message_id or ""), payload, attributes_json(element.attributes), micros
            if _has(element, _OF_KAFKA):
                # With its zeros, an earlier offset is a lower id.
                record_id = _storable(f"{element.topic}-{element.partition}-{element.offset:019d}")
                headers = {header.key: header.value for header in element.headers or ()}
                return self._of_kafka(record_id, element.key, element.value, headers, micros)
            if type(element) is tuple and len(element) == 2:
                return self._of_kafka("", element[0], element[1], {}, micros)
        return self._of_record("", element, {}, micros)

    def serialized_message(self, element: Any, micros: int) -> Message:
        """From Pub/Sub's protobuf. The direct runner's source gives objects instead."""
        if type(element) is not bytes:
            return self.message(element, micros)
        message = _from_wire(element)
        attributes = message.attributes
        return message.message_id, message.data, attributes_json(attributes) if attributes else None, micros

    def _of_kafka(self, record_id: str, key: Any, value: Any, headers: Mapping[str, Any], micros: int) -> Message:
        """A tombstone has no value, and is rejected as an empty message is."""
        given = {**headers, _KAFKA_KEY: key} if key is not None else headers
        attributes = {name: _text(one) for name, one in given.items() if one is not None}
        return self._of_record(record_id, b"" if value is None else value, attributes, micros)

    def _of_record(self, record_id: str, record: Any, attributes: dict[str, str], micros: int) -> Message:
        if self._is_binary and not isinstance(record, Bytes):
            attributes[ENCODING] = AS_DECODED
        return record_id, self._payload(record), attributes_json(attributes), micros

    def _payload(self, record: Any) -> bytes:
        if (payload := payload_of(record, self._case_keys)) is None:
            raise TypeError(
                f"Gate cannot take a record of type {type(record).__name__}; give it {RECORD_TYPES}, "
                "alone, in a PubsubMessage or as the value of a (key, value) pair"
            )
        return payload


def _has(element: Any, names: tuple[str, ...]) -> bool:
    return all(hasattr(element, name) for name in names)


def _storable(record_id: Any) -> str:
    return str(record_id).encode(errors="backslashreplace").decode()


def _text(value: Any) -> str:
    """Bytes that are not UTF-8 are kept, and give a field that reads them its format reason."""
    return bytes(value).decode(errors="surrogateescape") if isinstance(value, Bytes) else str(value)
