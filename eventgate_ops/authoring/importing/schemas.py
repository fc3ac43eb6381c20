"""From a schema file of any kind to the text of a contract."""

import os
from pathlib import PurePath
from typing import Any, NamedTuple

from eventgate.loading.schemas import read_avro, read_protobuf
from eventgate.support import locations
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.importing.contract import contract_text
from eventgate_ops.authoring.importing.documents import read_document
from eventgate_ops.authoring.importing.from_avro import from_avro
from eventgate_ops.authoring.importing.from_bigquery import from_bigquery
from eventgate_ops.authoring.importing.from_json_schema import from_json_schema
from eventgate_ops.authoring.importing.from_odcs import from_odcs, is_odcs
from eventgate_ops.authoring.importing.from_protobuf import from_protobuf
from eventgate_ops.authoring.importing.imported import Imported

_EXPECTED = (
    "give a JSON Schema of an object with `properties`, an .avsc or .proto file, an ODCS 3 contract, "
    "or the output of `bq show --schema`"
)
_PROTOBUF_SUFFIXES = (".proto", ".desc", ".binpb", ".pb", ".protoset")


class Import(NamedTuple):
    text: str
    not_carried: list[tuple[str, str]]
    """Where in the schema, and what."""
    differences: list[str]


def import_schema(
    location: str, *, name: str | None, identity: list[str], part: str | None = None, output: str | None = None
) -> Import:
    """`part` chooses a Protobuf message or an ODCS object. The text is for `output`, or else for the current folder."""
    written = _read(location)
    try:
        imported = _gathered(written, location, part)
        if not imported.fields:
            lost = "".join(f" ({what})" for _, what in imported.not_carried[:1])
            raise InvalidInput(f"it describes no fields{lost}; {_EXPECTED}")
        if payload := imported.other_keys.get("payload"):
            payload["schema"] = _seen_from(output, location)
        name = name or imported.name or PurePath(location).name.split(".")[0]
        text = contract_text(imported, name, identity, os.path.realpath(output) if output else "the imported contract")
    except InvalidInput as error:
        raise InvalidInput(f"{location}: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        # A keyword holds the wrong kind of value.
        raise InvalidInput(f"{location}: not a valid schema; {_EXPECTED}") from error
    return Import(text, imported.not_carried, imported.differences)


def _read(location: str) -> Any:
    """A descriptor set as bytes, or a parsed document."""
    if location.lower().endswith(_PROTOBUF_SUFFIXES):
        return read_protobuf(location).descriptors
    try:
        return read_document(location)
    except InvalidInput as error:
        raise InvalidInput(f"{error}; {_EXPECTED}") from error


def _gathered(written: Any, location: str, part: str | None) -> Imported:
    if isinstance(written, bytes):
        return from_protobuf(written, part)
    if is_odcs(written):
        return from_odcs(written, part)
    if part:
        raise InvalidInput("it describes one record, so there is nothing to choose; leave out --message or --object")
    if location.lower().endswith(".avsc") or (isinstance(written, dict) and written.get("type") == "record"):
        return from_avro(read_avro(location).text)
    is_table = isinstance(written, list) or "fields" in written.get("schema", written)
    return from_bigquery(written) if is_table else from_json_schema(written, location)


def _seen_from(output: str | None, schema: str) -> str:
    """A contract finds its schema from its own folder."""
    if locations.is_remote(schema) or os.path.isabs(schema) or not output:
        return schema
    return PurePath(os.path.relpath(os.path.realpath(schema), os.path.dirname(os.path.realpath(output)))).as_posix()
