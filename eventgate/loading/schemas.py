"""Reads the schemas that a contract's `payload` names, and refuses their mistakes."""

import base64
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager

from eventgate.contract.schema_files import ANY_REVISION, SchemaFile, file_names
from eventgate.contract.spec import PayloadSpec
from eventgate.loading.protoc import compile_proto
from eventgate.loading.texts import BESIDE, read_small, read_text
from eventgate.support import locations
from eventgate.support.errors import InvalidInput

_COMMENT_OR_IMPORT = re.compile(r"""//[^\n]*|/\*.*?\*/|\bimport\s*(?:public|weak)?\s*["']([^"'\n]+)["']""", re.DOTALL)


def schema_includes(payload: PayloadSpec, origin: str) -> dict[str, str]:
    """What a contract keeps of its schemas."""
    if payload.message and payload.format != "protobuf":
        raise InvalidInput(f"{origin}: payload.message: only Protobuf has messages; remove it")
    includes: dict[str, str] = {}
    for revision, name in file_names(payload).items():
        location = locations.join(posixpath.dirname(origin), name)
        with _named(f"{origin}: payload.schema" + (f".{revision}" if revision != ANY_REVISION else "")):
            file = read_avro(location) if payload.format == "avro" else read_protobuf(location)
            with _named(name):
                _refuse_mistakes(payload, file)
        includes |= file.as_includes(name)
    return includes


def read_avro(location: str) -> SchemaFile:
    return SchemaFile(_source(location))


def read_protobuf(location: str) -> SchemaFile:
    """A .proto file, compiled with its imports. A file of any other name is a descriptor set."""
    if not location.lower().endswith(".proto"):
        descriptors = read_small(location, BESIDE)
        return SchemaFile(base64.b64encode(descriptors).decode(), descriptors=descriptors)
    folder, name = posixpath.split(location)
    texts = {name: _source(location)}
    pending = [name]
    while pending:
        for wanted in _COMMENT_OR_IMPORT.findall(texts[pending.pop()]):
            if wanted and wanted not in texts and (found := _imported(folder, wanted)):
                texts[wanted] = _source(found)
                pending.append(wanted)
    descriptors = compile_proto(name, texts)
    return SchemaFile(texts.pop(name), tuple(sorted(texts.items())), descriptors)


def _source(location: str) -> str:
    """A checkout's line endings do not change the contract's hash."""
    return read_text(location, BESIDE).replace("\r\n", "\n")


def _imported(folder: str, name: str) -> str | None:
    """Beside the file or, since imports are named from the root of a tree, in a folder above it."""
    if name.startswith(("google/protobuf/", "/")) or ".." in name.split("/") or "\0" in name:
        return None  # the compiler has it, or says what is wrong with it
    folder = locations.absolute(folder)
    while not locations.matching(location := posixpath.join(folder, name)):
        if (parent := posixpath.dirname(folder)) in (folder, "gs:"):
            return None
        folder = parent
    return location


def _refuse_mistakes(payload: PayloadSpec, file: SchemaFile) -> None:
    # A contract needs only one of the two libraries, and each is slow to import.
    if payload.format == "protobuf":
        from eventgate.formats.payloads.binary.protobuf_schema import message_type

        message_type(file.descriptors, payload.message)
        return
    from eventgate.formats.payloads.binary.avro_schema import parse_avro

    schema = parse_avro(file.text)
    if {branch["type"] for branch in schema.branches(schema.root)} != {"record"}:
        raise InvalidInput("an event is a record; give a schema of type record")


@contextmanager
def _named(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from error
