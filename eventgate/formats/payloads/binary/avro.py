"""The decoder of one Avro schema."""

from typing import Any

from eventgate.formats.payloads.binary.avro_binary import AvroBinary
from eventgate.formats.payloads.binary.avro_json import from_avro_json
from eventgate.formats.payloads.binary.avro_layout import avro_layout
from eventgate.formats.payloads.binary.avro_schema import parse_avro


class AvroDecoder:
    def __init__(self, text: str) -> None:
        self.schema = parse_avro(text)
        self.layout = avro_layout(self.schema)
        self._binary = AvroBinary(self.schema)

    def from_binary(self, payload: bytes) -> Any:
        return self._binary.decode(payload)

    def from_json(self, payload: bytes, parsed: Any) -> Any:
        return from_avro_json(self.schema, self.schema.root, parsed)
