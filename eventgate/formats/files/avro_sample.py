"""The records of an Avro container file, seen without a contract."""

from collections.abc import Iterator
from typing import Any

from eventgate.formats.payloads.binary.avro_schema import Type, parse_avro
from eventgate.formats.payloads.binary.avro_values import logical_of
from eventgate.formats.payloads.binary.decoders import Decoding, avro_decoder
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.payloads.typed_columns import Shape

_KINDS = {"int": "integer", "long": "integer", "float": "float", "double": "float", "boolean": "boolean"}
_KINDS |= dict.fromkeys(("string", "enum", "bytes", "fixed"), "string")
_MAX_DEPTH = 8
"""No `path` is longer."""


def decoded(schema: str, payloads: list[bytes]) -> Iterator[Any]:
    """Each parsed as strict JSON is, or its fault."""
    for text in Decoding(avro_decoder(schema)).texts(payloads):
        yield read_payload(text) if isinstance(text, bytes) else text


def declared_shape(text: str) -> dict[str, Any] | None:
    """As in `typed_columns`. The kind is `json` where the schema has a map or a choice, or leads back to itself."""
    schema = parse_avro(text)

    def shape(type_: Type, above: tuple[str, ...]) -> Shape:
        if len(branches := schema.branches(type_)) != 1:
            return "json"
        (one,) = branches
        if logical := logical_of(one):
            return logical.kind or "string"
        if one["type"] == "array":
            return [shape(one["items"], above)]
        if one["type"] == "record" and one["name"] not in above and len(above) < _MAX_DEPTH:
            return {field["name"]: shape(field["type"], (*above, one["name"])) for field in one["fields"]}
        return _KINDS.get(one["type"], "json")

    return root if isinstance(root := shape(schema.root, ()), dict) else None
