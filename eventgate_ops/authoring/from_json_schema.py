"""Fields from a JSON Schema. Only references inside the file are followed."""

import re
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from eventgate_ops.authoring.imported import MAX_NESTING, Imported, Keys, flattened

Schema = dict[str, Any]

_ANNOTATIONS = {"$schema", "$id", "id", "$comment", "$defs", "definitions", "title", "description", "examples"}
_TYPES = {str: "string", int: "integer", Decimal: "number", bool: "boolean", type(None): "null"}
_TIMES = {"date": "date", "date-time": "timestamp"}


def from_json_schema(root: Schema) -> Imported:
    reader = _Reader(root)
    schema = reader.resolved(root, "", ())[0]
    imported = reader.imported
    imported.name = schema.get("title")
    imported.unknown_fields = "reject" if schema.get("additionalProperties") is False else "keep"
    schema.pop("type", None)
    imported.fields = reader.members(schema, "", ("#",))
    reader.note_the_rest(schema, "")
    return imported


class _Reader:
    """Each keyword is taken out of its schema as it is carried over, so that what remains is what was lost."""

    def __init__(self, root: Schema) -> None:
        self.root, self.imported = root, Imported()

    def members(self, schema: Schema, where: str, inside: tuple[str, ...]) -> dict[str, Keys]:
        closed = schema.get("additionalProperties") is False
        if isinstance(schema.get("additionalProperties"), bool):
            del schema["additionalProperties"]
        if closed != (self.imported.unknown_fields == "reject"):
            self.imported.note(where, "its own additionalProperties; unknown_fields applies to the whole record")
        properties, required = schema.pop("properties", {}), schema.pop("required", [])
        for name in required:
            if name not in properties:
                self.imported.note(where, f"required: {name} is not among the properties")
        fields: dict[str, Keys] = {}
        for name, written in properties.items():
            fields |= self._property(name, written, name in required, f"{where}.{name}" if where else name, inside)
        return fields

    def _property(
        self, name: str, written: Any, required: bool, where: str, inside: tuple[str, ...]
    ) -> dict[str, Keys]:
        schema, inside = self.resolved(written, where, inside)
        if "description" in schema:
            self.imported.descriptions[where] = str(schema["description"])
        kind, nullable = self._kind(schema, where)
        if (
            kind == "object"
            and self._fits(schema, where)
            and all(_is_step(key) for key in (name, *schema["properties"]))
        ):
            always_there = required and not nullable
            if schema.get("required") and not always_there:
                self.imported.note(where, "its required members are optional, since the object may be absent or null")
            fields = flattened(name, self.members(schema, where, inside), always_there=always_there)
        else:
            presence = {"nullable": True} if required and nullable else {} if required else {"required": False}
            fields = {name: self._field(kind, schema, where, inside) | presence}
        self.note_the_rest(schema, where)
        return fields

    def _field(self, kind: str, schema: Schema, where: str, inside: tuple[str, ...]) -> Keys:
        self.imported.count_field()
        if kind == "array":
            return self._array(schema, where, inside)
        keys: Keys = {"type": kind if kind in ("string", "integer", "boolean") else "json"}
        limits: Keys = {}
        if kind == "string" and schema.get("format") in _TIMES:
            keys["type"] = _TIMES[schema.pop("format")]
        if kind == "number":
            step = Decimal(schema.get("multipleOf", 0)).normalize().as_tuple()
            keys["type"] = "float"
            if step.digits == (1,) and -18 <= int(step.exponent) <= 0:
                keys = {"type": "decimal", "scale": -int(step.exponent), "numbers": True}
                del schema["multipleOf"]
        if "enum" in schema:
            limits["one_of"] = [value for value in schema.pop("enum") if value is not None]
        if kind == "string" and "pattern" in schema:
            limits["pattern"] = _whole_value(schema.pop("pattern"))
        elif keys["type"] == "string" and "minLength" in schema:
            limits["pattern"] = f"(?s).{{{schema.pop('minLength')},}}"
        for key, keyword, step_inside in (("min", "Minimum", 1), ("max", "Maximum", -1)):
            if keyword.lower() in schema:
                limits[key] = schema.pop(keyword.lower())
            elif kind == "integer" and type(schema.get(f"exclusive{keyword}")) is int:
                limits[key] = schema.pop(f"exclusive{keyword}") + step_inside
        if kind == "string" and "maxLength" in schema:
            limits["max_length"] = schema.pop("maxLength")
        return self.imported.limited(keys, limits, where)

    def _array(self, schema: Schema, where: str, inside: tuple[str, ...]) -> Keys:
        if not isinstance(schema.get("items"), dict) or "prefixItems" in schema:
            return {"type": "json"}
        item, inside = self.resolved(schema.pop("items"), where + "[]", inside)
        kind, nullable = self._kind(item, where + "[]")
        if nullable and kind != "any":
            self.imported.note(where, "null elements, which BigQuery's arrays cannot hold")
        if kind == "object" and self._fits(item, where):
            keys = {"type": "array", "fields": self.members(item, where + "[]", inside)}
        else:
            keys = {"type": "array", "items": self._field("any" if kind == "array" else kind, item, where, inside)}
        self.note_the_rest(item, where + "[]")
        return self.imported.limited(
            keys, {"max_length": schema.pop("maxItems")} if "maxItems" in schema else {}, where
        )

    def _fits(self, schema: Schema, where: str) -> bool:
        return bool(schema.get("properties")) and where.count(".") < MAX_NESTING - 1

    def _kind(self, schema: Schema, where: str) -> tuple[str, bool]:
        """The one JSON type, or `any`; and whether null is allowed."""
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        implied = ["object"] if "properties" in schema else [_TYPES.get(type(v), "any") for v in schema.get("enum", [])]
        written = schema.pop("type", implied)
        types = {written} if isinstance(written, str) else set(written)
        nullable = schema.pop("nullable", False) is True or "null" in types or not types
        kinds = types - {"null"} - ({"integer"} if "number" in types else set())
        if len(kinds) > 1:
            self.imported.note(where, f"the choice of {' or '.join(sorted(kinds))}; any JSON is taken")
        return kinds.pop() if len(kinds) == 1 else "any", nullable

    def resolved(self, written: Any, where: str, inside: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
        """A copy with `$ref`, `allOf` and "this or null" worked in, and the references that led to it."""
        if written is False:
            self.imported.note(where, "the schema forbids it")
        schema, parts = ({} if isinstance(written, bool) else dict(written)), []
        if "$ref" in schema and schema["$ref"] not in inside and (target := self._target(schema["$ref"])) is not None:
            inside = (*inside, schema.pop("$ref"))
            parts.append(target)
        parts += schema.pop("allOf", [])
        for keyword in ("anyOf", "oneOf"):
            choices = [choice for choice in schema.get(keyword, []) if choice != {"type": "null"}]
            if len(choices) == 1:
                schema["nullable"] = len(schema.pop(keyword)) > 1
                parts += choices
        followed = inside
        for part in parts:
            self.imported.count_field()
            merged, references = self.resolved(part, where, inside)
            followed += references[len(inside) :]
            for keyword, value in merged.items():
                if keyword in ("properties", "required") and keyword in schema:
                    schema[keyword] = _joined(schema[keyword], value)
                elif schema.setdefault(keyword, value) != value and keyword not in _ANNOTATIONS:
                    self.imported.note(where, f"a second {keyword}")
        return schema, followed

    def _target(self, reference: str) -> Any:
        if reference != "#" and not reference.startswith("#/"):
            return None
        node: Any = self.root
        for step in unquote(reference).split("/")[1:]:
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node

    def note_the_rest(self, schema: Schema, where: str) -> None:
        for keyword, value in schema.items():
            if keyword not in _ANNOTATIONS:
                self.imported.note(where, keyword if isinstance(value, dict | list) else f"{keyword}: {value}")


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return first + second
    return first | second | {name: {"allOf": [first[name], second[name]]} for name in first.keys() & second.keys()}


def _is_step(key: str) -> bool:
    return bool(key) and "." not in key


def _whole_value(pattern: str) -> str:
    """JSON Schema looks for a pattern anywhere in the value; a contract matches all of it."""
    if re.fullmatch(r"\^[^|]*[^|\\]\$", pattern):
        return pattern[1:-1]
    return f"(?s:.*)(?:{pattern})(?s:.*)"
