"""Chooses the decoder of a payload, and gives the JSON text of what it decodes. A library is imported on first use."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
import pyarrow as pa

from eventgate.contract.model import Contract
from eventgate.contract.reasons import SCHEMA, SIZE, SYNTAX, Fault
from eventgate.contract.schema_files import ANY_REVISION
from eventgate.formats.payloads.binary.allowance import TooLarge
from eventgate.formats.payloads.binary.layout import Layout
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.support.arrays import Mask

ENCODING, REVISION = "googclient_schemaencoding", "googclient_schemarevisionid"
"""The attributes that Pub/Sub gives each message of a topic with a schema. No publisher can set them."""
BINARY, JSON = "BINARY", "JSON"
AS_DECODED = "DECODED"
"""An encoding of the gate's own: the JSON that the other two decode to."""

_MAX_TEXT, _BATCH_BYTES = 64 << 20, 16 << 20
"""Decoded, a record has its keys' names, and can be hundreds of times as long."""
_encode = msgspec.json.Encoder().encode


class Decoder(Protocol):
    """Both ways give plain values, and raise ValueError for a payload that is not one whole value of the schema."""

    layout: Layout

    def from_binary(self, payload: bytes) -> Any: ...

    def from_json(self, payload: bytes, parsed: Any) -> Any: ...


class Decoding(NamedTuple):
    """How some payloads are to be decoded."""

    decoder: Decoder | None
    """None for a revision that the contract does not list."""
    encoding: str = BINARY

    @property
    def layout(self) -> Layout:
        return self.decoder.layout if self.decoder else Layout()

    def texts(self, payloads: Iterable[bytes]) -> Iterator[bytes | Fault]:
        """For each payload, its JSON text or the fault that keeps it from being read."""
        if self.encoding == AS_DECODED:
            yield from payloads
        elif self.decoder is None or self.encoding not in (BINARY, JSON):
            yield from (SYNTAX if self.decoder else SCHEMA for _ in payloads)
        else:
            decode = self.decoder.from_binary if self.encoding == BINARY else self._from_json
            for payload in payloads:
                try:
                    text = _encode(decode(payload))
                    yield text if len(text) <= _MAX_TEXT else SIZE
                except TooLarge:
                    yield SIZE
                except ValueError:
                    yield SYNTAX

    def batches(self, payloads: Iterable[bytes]) -> Iterator[tuple[int, pa.Array, dict[Fault, Mask]]]:
        """`texts` in pieces of bounded size: where each starts, its texts, and the faults of those that are null."""
        found, start = self.texts(payloads), 0
        while True:
            texts: list[bytes | None] = []
            failed: dict[Fault, list[int]] = {}
            size = 0
            for text in found:
                if isinstance(text, Fault):
                    failed.setdefault(text, []).append(len(texts))
                    texts.append(None)
                else:
                    texts.append(text)
                    if (size := size + len(text)) > _BATCH_BYTES:
                        break
            if not texts:
                return
            rows = np.arange(len(texts))
            yield start, pa.array(texts, pa.binary()), {fault: np.isin(rows, at) for fault, at in failed.items()}
            start += len(texts)

    def _from_json(self, payload: bytes) -> Any:
        assert self.decoder
        if type(parsed := read_payload(payload)) is Fault:
            raise TooLarge if parsed == SIZE else ValueError
        return self.decoder.from_json(payload, parsed)


def decoding_of(contract: Contract, attributes: str | None, *, decoded: bool = False) -> Decoding:
    """Of a message with these attributes, for a contract with a `payload`."""
    given = json.loads(attributes) if attributes else {}
    revision = ANY_REVISION if ANY_REVISION in contract.schemas else str(given.get(REVISION))
    encoding = AS_DECODED if decoded else str(given.get(ENCODING, BINARY)).upper()
    if revision not in contract.schemas and encoding == AS_DECODED:
        revision = last_revision(contract)
    decoder = decoder_of(contract, revision) if revision in contract.schemas else None
    return Decoding(decoder, encoding if encoding in (BINARY, JSON, AS_DECODED) else "")


def last_revision(contract: Contract) -> str:
    return next(reversed(contract.schemas))


def decoder_of(contract: Contract, revision: str) -> Decoder:
    payload, file = contract.spec.payload, contract.schemas[revision]
    assert payload
    return avro_decoder(file.text) if payload.format == "avro" else _protobuf_decoder(file.descriptors, payload.message)


@functools.lru_cache(maxsize=64)
def avro_decoder(text: str) -> Decoder:
    from eventgate.formats.payloads.binary.avro import AvroDecoder

    return AvroDecoder(text)


@functools.lru_cache(maxsize=64)
def _protobuf_decoder(descriptors: bytes, message: str | None) -> Decoder:
    from eventgate.formats.payloads.binary.protobuf import ProtobufDecoder

    return ProtobufDecoder(descriptors, message)
