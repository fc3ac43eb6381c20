"""The Layout of an Avro schema."""

from collections.abc import Sequence
from typing import Any

from eventgate.formats.payloads.binary.avro_schema import AvroSchema, Type
from eventgate.formats.payloads.binary.avro_values import logical_of
from eventgate.formats.payloads.binary.layout import BASE64, Layout

_ZEROS = {"string": "", "bytes": "", "boolean": False, "int": 0, "long": 0, "float": 0, "double": 0}


def avro_layout(schema: AvroSchema) -> Layout:
    known: dict[tuple[int, ...], dict[str, Layout]] = {}

    def leaves(type_: Type) -> list[dict[str, Any]]:
        branches = schema.branches(type_)
        return [leaf for one in branches for leaf in (leaves(one["items"]) if one["type"] == "array" else [one])]

    def of(types: Sequence[Type]) -> Layout:
        """Of a place that may hold any of these."""
        options = [leaf for type_ in types for leaf in leaves(type_)]
        kinds = {logical.kind if (logical := logical_of(one)) else None for one in options}
        layout = Layout(kinds.pop() if len(kinds) == 1 else None, members(options))
        layout.optional = any(isinstance(type_, list) and "null" in type_ for type_ in types)
        if len(options) == 1:
            layout.zero, layout.limits = _zero(options[0]), _limits(options[0])
        return layout

    def members(options: list[dict[str, Any]]) -> dict[str, Layout]:
        records = {id(one["fields"]): one["fields"] for one in options if one["type"] == "record"}
        if (key := tuple(sorted(records))) not in known:
            known[key] = {}  # before its fields, which may lead back to it
            types: dict[str, list[Type]] = {}
            for field in (field for fields in records.values() for field in fields):
                types.setdefault(field["name"], []).append(field["type"])
            known[key].update({name: of(found) for name, found in types.items()})
        return known[key]

    return of([schema.root])


def _zero(type_: dict[str, Any]) -> Any:
    if type_["type"] == "enum":
        return next(iter(type_["symbols"]), None)
    if logical := logical_of(type_):
        return logical.convert(0 if type_["type"] in ("int", "long") else bytes(type_.get("size") or 1))
    return _ZEROS.get(type_["type"])


def _limits(type_: dict[str, Any]) -> dict[str, Any]:
    if type_["type"] == "enum":
        return {"one_of": type_["symbols"]}
    if type_.get("logicalType") == "uuid":
        return {"pattern": "-".join(f"[0-9a-f]{{{digits}}}" for digits in (8, 4, 4, 4, 12))}
    if logical_of(type_):
        return {}
    return {"max": 2**31 - 1} if type_["type"] == "int" else {"pattern": BASE64} if type_["type"] == "bytes" else {}
