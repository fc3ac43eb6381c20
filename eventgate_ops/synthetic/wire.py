"""How the made-up messages of a contract with a `payload` are written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from eventgate.contract import Contract
from eventgate.contract.schema_files import ANY_REVISION
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec
from eventgate.formats.payloads.binary.decoders import BINARY, ENCODING, JSON, REVISION, decoder_of, last_revision
from eventgate.formats.payloads.binary.layout import Layout
from eventgate.support.errors import InvalidInput


@dataclass(frozen=True)
class Wire:
    write: Callable[[dict[str, Any]], bytes]
    attributes: dict[str, str]
    """Those that Pub/Sub would add."""
    fitted: Contract
    """The contract, with fields whose made-up values the schema can hold."""
    only_readable: bool
    """A topic with a schema refuses what does not decode."""


def wire_of(contract: Contract, encoding: str = BINARY, revision: str | None = None, *, checked: bool = False) -> Wire:
    """The revision defaults to the last that is listed."""
    payload, revision = contract.spec.payload, revision or last_revision(contract)
    assert payload
    file, layout = contract.schemas[revision], decoder_of(contract, revision).layout
    write: Callable[[dict[str, Any]], bytes]
    if payload.format == "avro":
        from eventgate_ops.synthetic.as_avro import AvroWriter

        write = AvroWriter(file.text, as_json=encoding == JSON)
    else:
        from eventgate_ops.synthetic.as_protobuf import ProtobufWriter

        write = ProtobufWriter(file.descriptors, payload.message, as_json=encoding == JSON)

    def specs_of(form: Contract) -> dict[str, FieldSpec]:
        written = (form.case or contract).spec.fields
        return _fitted([field for field in form.fields if field.name in written], layout)

    attributes = {ENCODING: encoding} | ({REVISION: revision} if revision else {})
    return Wire(write, attributes, contract.with_fields(specs_of, rules=True), only_readable=checked)


def wire_to(topic: str, contract: Contract) -> Wire:
    """In the topic's encoding, and by the newest of its revisions that the contract lists."""
    from eventgate.cloud.topic_schemas import allowed_revisions, schema_of

    if not (schema := schema_of(topic)):
        if ANY_REVISION not in contract.schemas:
            raise InvalidInput(f"{topic} has no schema, so no message has a revision; give payload.schema one file")
        return wire_of(contract)
    if ANY_REVISION in contract.schemas:
        return wire_of(contract, schema.encoding, checked=True)
    if not (listed := [one.id for one in allowed_revisions(schema) if one.id in contract.schemas]):
        raise InvalidInput(f"the contract lists no revision that {topic} takes; `eventgate doctor` names them")
    return wire_of(contract, schema.encoding, listed[-1], checked=True)


def _fitted(fields: Sequence[Field], layout: Layout) -> dict[str, FieldSpec]:
    return {field.name: _spec(field, layout.at(field.path)) if field.path else field.spec for field in fields}


def _spec(field: Field, here: Layout) -> FieldSpec:
    if field.is_array:
        inner: dict[str, Any] = {"items": _spec(field.item, here)} if field.item else {}
        return replace(field.spec, **inner or {"fields": _fitted(field.members, here)})
    if here.kind in field.standard_kinds:
        return replace(field.spec, format=None, pattern=None, decimal_separator=".", thousands_separator=None)
    # A pattern on a number, or a greatest value on a text, would say something else.
    keys = {"one_of", "pattern"} if field.is_text else {"max"} if "integer" in field.standard_kinds else set()
    unset = {key: value for key, value in here.limits.items() if key in keys and getattr(field.spec, key) is None}
    return replace(field.spec, **unset)
