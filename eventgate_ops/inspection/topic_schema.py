"""Compares a topic's schema and encoding with a contract's `payload`."""

from collections.abc import Iterator
from typing import Any

from eventgate.cloud.topic_schemas import Revision, TopicSchema, allowed_revisions, schema_of
from eventgate.contract import Contract
from eventgate.contract.schema_files import ANY_REVISION, SchemaFile
from eventgate.formats.payloads.binary.avro_schema import parse_avro
from eventgate.formats.payloads.binary.decoders import BINARY, JSON
from eventgate.formats.payloads.binary.protobuf_schema import message_type
from eventgate.loading.protoc import compile_proto
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate_ops.inspection.findings import Finding

_READ_BY_AVRO = ("type", "name", "fields", "items", "values", "symbols", "size", "logicalType", "scale")


def examine_schema(topic: str, contract: Contract) -> Iterator[Finding]:
    try:
        yield from _findings(schema_of(topic), contract)
    except RunFailed as error:
        yield Finding("schema", "unknown", str(error))


def _findings(schema: TopicSchema | None, contract: Contract) -> Iterator[Finding]:
    payload = contract.spec.payload
    if not schema:
        if not payload:
            yield Finding("schema", "ok", "none, and the contract reads JSON")
        elif ANY_REVISION in contract.schemas:
            yield Finding("schema", "ok", f"none, so every message is read as binary {payload.format}")
        else:
            yield Finding("schema", "attention", "none, so no message has a revision; give payload.schema one file")
        return
    if not payload and schema.encoding == JSON:
        yield Finding("schema", "ok", f"{schema.name} in the JSON encoding, which the contract reads as plain JSON")
    elif not payload:
        yield Finding("schema", "attention", f"the topic has {schema.name}; save it, and name it in `payload`")
    else:
        known = schema.encoding in (BINARY, JSON)
        yield Finding("encoding", "ok" if known else "unknown", schema.encoding.lower())
        yield from (_of_revision(schema, revision, contract) for revision in allowed_revisions(schema))


def _of_revision(schema: TopicSchema, revision: Revision, contract: Contract) -> Finding:
    assert contract.spec.payload
    format_, name = contract.spec.payload.format, f"{schema.name}@{revision.id}"
    file = contract.schemas.get(ANY_REVISION) or contract.schemas.get(revision.id)
    if revision.format != format_:
        return Finding("schema", "attention", f"{name} is {revision.format}, not {format_}; correct payload.format")
    if not file:
        return Finding("schema", "attention", f"{name} would be held as payload-schema; list it in payload.schema")
    try:
        same = _same(revision, file, contract.spec.payload.message)
    except InvalidInput as error:
        return Finding("schema", "unknown", f"{name}: {error}")
    if not same:
        return Finding("schema", "attention", f"{name} differs from the contract's; list its text in payload.schema")
    return Finding("schema", "ok", f"{name} is the contract's")


def _same(revision: Revision, file: SchemaFile, message: str | None) -> bool:
    """In all that decides what bytes decode to. Comments, layout and defaults do not."""
    if revision.format == "avro":
        return _avro_meaning(parse_avro(revision.definition).root) == _avro_meaning(parse_avro(file.text).root)
    theirs = message_type(compile_proto("topic.proto", {"topic.proto": revision.definition}), None)
    return _message_meaning(theirs, ()) == _message_meaning(message_type(file.descriptors, message), ())


def _avro_meaning(type_: Any) -> Any:
    if isinstance(type_, list):
        return list(map(_avro_meaning, type_))
    if not isinstance(type_, dict):
        return type_
    kept = {key: _avro_meaning(type_[key]) for key in _READ_BY_AVRO if key in type_}
    return kept["type"] if len(kept) == 1 else kept


def _message_meaning(message: Any, parents: tuple[Any, ...]) -> Any:
    if message in parents:
        return parents.index(message)
    return {
        field.number: (
            (field.name, field.type, field.is_repeated, field.has_presence),
            field.enum_type and {value.name: value.number for value in field.enum_type.values},
            field.message_type and _message_meaning(field.message_type, (*parents, message)),
        )
        for field in message.fields
    }
