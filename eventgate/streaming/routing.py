"""Finds the key by which a message is shuffled: records of one event always get the same one."""

import json
from collections.abc import Callable, Sequence

from eventgate.checking.checks import identify
from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.formats.payloads.binary.decoders import decoder_of, decoding_of
from eventgate.formats.payloads.reading import field_texts
from eventgate.streaming.messages import Message, records_of
from eventgate.streaming.slices import slices_of
from eventgate.support.utf8 import is_utf8

Router = Callable[[Sequence[Message]], list[str | None]]


def router(contract: Contract) -> Router:
    """Gives a key for each message, or None if it has no identity that can be read."""
    if all(field.canonical_as_sent and not _is_typed(contract, field) for field in contract.identity):
        if contract.spec.payload and any(field.path for field in contract.identity):
            return lambda messages: _as_written(contract.identity, [_decoded(contract, one) for one in messages])
        return lambda messages: _as_written(contract.identity, messages)
    # Two spellings may be one identity, so it takes the contract's own reading, at a fixed cost for each bundle.
    return lambda messages: [
        key for part in slices_of(contract, records_of(messages)) for key in identify(contract, part).to_pylist()
    ]


def _is_typed(contract: Contract, field: Field) -> bool:
    """Whether some schema gives it a typed value, such as a decimal for an integer."""
    layouts = [decoder_of(contract, revision).layout for revision in contract.schemas]
    return any(layout.at(place.path).kind in field.standard_kinds for layout in layouts for place in field.places)


def _decoded(contract: Contract, message: Message) -> Message:
    record_id, payload, attributes, time = message
    if len(payload) > contract.spec.max_bytes:
        return record_id, b"", attributes, time
    (text,) = decoding_of(contract, attributes).texts([payload])
    return record_id, text if isinstance(text, bytes) else b"", attributes, time


def _as_written(identity: Sequence[Field], messages: Sequence[Message]) -> list[str | None]:
    columns = [_texts(field, messages) for field in identity]
    if len(columns) == 1:
        return columns[0]
    return [None if None in parts else "\n".join(parts) for parts in zip(*columns, strict=True)]


def _texts(field: Field, messages: Sequence[Message]) -> list[str | None]:
    if attribute := field.spec.attribute:
        values = (json.loads(message[2]).get(attribute) if message[2] else None for message in messages)
        return [value if is_utf8(value) else None for value in values]
    return field_texts(field, [message[1] for message in messages])
