"""An Avro schema, from its text."""

import json
from typing import Any, NamedTuple

import fastavro
from fastavro.schema import SchemaParseException, UnknownType

from eventgate.support.errors import InvalidInput

Type = str | list[Any] | dict[str, Any]
_COMPLEX = ("record", "error", "enum", "array", "map", "fixed")


class AvroSchema(NamedTuple):
    """As fastavro parses it: names are full, and a type that is used again is given by its name."""

    root: Type
    named: dict[str, dict[str, Any]]

    def resolved(self, type_: Type) -> list[Any] | dict[str, Any]:
        """A union's list, or a mapping whose `type` is one of Avro's own."""
        if isinstance(type_, str):
            return self.named.get(type_, {"type": type_})
        return type_ | {"type": "record"} if isinstance(type_, dict) and type_["type"] == "error" else type_

    def branches(self, type_: Type) -> list[dict[str, Any]]:
        """What a value of this type can be, other than null."""
        found = self.resolved(type_)
        if isinstance(found, list):
            return [branch for one in found for branch in self.branches(one)]
        return [] if found["type"] == "null" else [found]


def parse_avro(text: str) -> AvroSchema:
    """Raises InvalidInput, whose message the caller begins with the file's name."""
    named: dict[str, Any] = {}
    try:
        root: Any = fastavro.parse_schema(json.loads(text, object_hook=_simplified), named)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"line {error.lineno}: {error.msg}; an Avro schema is JSON, so correct it there") from error
    except UnknownType as error:
        name = error.name["type"] if isinstance(error.name, dict) else error.name
        raise InvalidInput(f"the type {name} is not known; define it in this file before its use") from error
    except (SchemaParseException, KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        problem = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)[:300]
        raise InvalidInput(f"not an Avro schema ({problem}); correct it") from error
    for name, type_ in named.items():
        if mistake := _mistake(type_):
            raise InvalidInput(f"{name}: {mistake}")
    return AvroSchema(
        root, {name: one | {"type": one["type"].replace("error", "record")} for name, one in named.items()}
    )


def _simplified(written: dict[str, Any]) -> Any:
    """Without what other writers allow and fastavro refuses: a default of another type, and `{"type": "Name"}`.

    Bytes are decoded by the schema that wrote them, so no default is ever used.
    """
    written.pop("default", None)
    is_name = written.keys() == {"type"} and isinstance(written["type"], str) and written["type"] not in _COMPLEX
    return written["type"] if is_name else written


def _mistake(named: dict[str, Any]) -> str | None:
    """Those that fastavro lets through."""
    if named["type"] == "fixed" and (type(named["size"]) is not int or named["size"] < 0):
        return "its size is not a number of bytes; correct it"
    names = [field["name"] for field in named.get("fields", ())]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return "a field's name is repeated or is not text; give each a name of its own"
    return None
