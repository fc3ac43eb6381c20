"""Fields from the keywords of a JSON Schema. What is carried over is taken out, so that what remains was lost."""

import re

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Fields, Imported, has_room, inside, optional
from eventgate_ops.authoring.importing.json_merging import ANNOTATIONS, Choice, Merged, Merger, kind_of
from eventgate_ops.authoring.importing.json_references import Node
from eventgate_ops.authoring.importing.limits import number_type, take_limits
from eventgate_ops.authoring.naming import are_steps

_TIMES = {"date": "date", "date-time": "timestamp"}
_DIFFERENCES = {
    "integer": "an integer has 64 bits, and is rejected if it is written as 1.0",
    "decimal": "a decimal may be in quotes, has at most 38 digits, and is rejected with more decimals than its scale",
    "float": "a float is rounded to 64 bits",
    "timestamp": "a timestamp has no leap second and at most six decimals, and may leave out its seconds",
}


def read_record(root: Node, choice: Choice | None = None) -> Imported:
    """The record's fields, if the schema's alternatives are narrowed to `choice`."""
    imported = Imported()
    reader = _Reader(imported, Merger(imported, choice))
    schema = reader.merger.merged([root], "")
    imported.name = schema.keywords.get("title")
    imported.unknown_fields = "reject" if schema.closed_to else "keep"
    if schema.kinds is None or "object" in schema.kinds:
        imported.fields = reader.members(schema, "")
    reader.note_the_rest(schema, "")
    return imported


class _Reader:
    def __init__(self, imported: Imported, merger: Merger) -> None:
        self.imported, self.merger = imported, merger

    def members(self, schema: Merged, where: str) -> Fields:
        properties, required, closed_to = schema.properties, schema.required, schema.closed_to
        schema.properties, schema.required, schema.closed_to = {}, [], []
        if bool(closed_to) != (self.imported.unknown_fields == "reject"):
            self.imported.note(where, "its own additionalProperties; unknown_fields applies to the whole record")
        if forbidden := [name for name in properties if any(name not in allowed for allowed in closed_to)]:
            self.imported.note(where, f"the additionalProperties of one part, which forbids {', '.join(forbidden)}")
        for name in required:
            if name not in properties:
                self.imported.note(where, f"required: {name} is not among the properties")
        fields: Fields = {}
        for name, nodes in properties.items():
            self.imported.add(fields, self._property(name, nodes, name in required, inside(where, name)), where)
        return fields

    def _property(self, name: str, nodes: list[Node], required: bool, where: str) -> Fields:
        schema = self.merger.merged(nodes, where)
        if "description" in schema.keywords:
            self.imported.descriptions[where] = str(schema.keywords["description"])
        kind = self._kind(schema, where)
        if not (required or schema.takes_null):
            self.imported.differs("an optional field also takes null")
        if kind == "object" and schema.properties and has_room(where) and are_steps(name, *schema.properties):
            members = self.members(schema, where)
            fields = self.imported.flattened(name, members, where, required=required, nullable=schema.takes_null)
        else:
            keys = self._field(kind, schema, where) | ({"nullable": True} if schema.takes_null else {})
            fields = {name: keys if required else optional(keys)}
        self.note_the_rest(schema, where)
        return fields

    def _field(self, kind: str, schema: Merged, where: str) -> Keys:
        self.imported.count_field()
        keys = self._array(schema, where) if kind == "array" else self._plain(kind, schema.keywords, where)
        limits = take_limits(keys, schema.keywords)
        if schema.values and keys["type"] not in ("json", "array"):
            kinds = ("integer", "number") if kind == "number" else (kind,)
            limits = {"one_of": [value for value in schema.values if kind_of(value) in kinds]} | limits
            schema.values = None
        if keys["type"] in _DIFFERENCES:
            self.imported.differs(_DIFFERENCES[keys["type"]])
        if re.search(r"\\[sS]", limits.get("pattern", "")):
            self.imported.differs(r"in a pattern, \s is only the white space of ASCII")
        return self.imported.limited(keys, limits, where)

    def _plain(self, kind: str, keywords: Keys, where: str) -> Keys:
        if kind == "string" and keywords.get("format") in _TIMES:
            return {"type": _TIMES[keywords.pop("format")]}
        if kind == "number":
            return number_type(keywords)
        if kind in ("string", "integer", "boolean"):
            return {"type": kind}
        if kind != "any":
            self.imported.note(where, f"type: {kind}; any JSON is taken")
        return {"type": "json"}

    def _array(self, schema: Merged, where: str) -> Keys:
        if not schema.items or not has_room(where):
            return self._plain("array", schema.keywords, where)
        item, schema.items = self.merger.merged(schema.items, where + "[]"), []
        kind = self._kind(item, where + "[]")
        if item.takes_null:
            self.imported.note(where, "null elements, which BigQuery's arrays cannot hold")
        if kind == "object" and item.properties:
            keys = {"type": "array", "fields": self.members(item, where + "[]")}
        else:
            element = self._plain(kind, {}, where + "[]") if kind == "array" else self._field(kind, item, where + "[]")
            keys = {"type": "array", "items": element}
        self.note_the_rest(item, where + "[]")
        return keys

    def _kind(self, schema: Merged, where: str) -> str:
        """The one JSON type, or `any`."""
        kinds = schema.kinds
        if schema.values is not None:
            listed = set(map(kind_of, schema.values)) - {"null"}
            kinds = listed if kinds is None else kinds if listed & kinds and len(kinds) == 1 else listed & kinds
        if kinds is None and schema.properties:
            self.imported.note(where, "it has properties and no type, so any other value is valid; an object is needed")
            schema.takes_null = False
            return "object"
        if kinds is None:
            return "any"
        kinds = kinds - {"integer"} if "number" in kinds else kinds
        if len(kinds) == 1:
            return next(iter(kinds))
        lost = f"the choice of {' or '.join(sorted(kinds))}" if kinds else "that it has no value but null, if that"
        self.imported.note(where, f"{lost}; any JSON is taken")
        return "any"

    def note_the_rest(self, schema: Merged, where: str) -> None:
        unused = {
            "enum": schema.values is not None,
            "properties": schema.properties,
            "required": schema.required,
            "additionalProperties: false": schema.closed_to,
            "items": schema.items,
        }
        for keyword in [*(name for name, left in unused.items() if left), *(name for name, _ in schema.alternatives)]:
            self.imported.note(where, keyword)
        for keyword, value in schema.keywords.items():
            if keyword not in ANNOTATIONS:
                self.imported.note(where, keyword if isinstance(value, dict | list) else f"{keyword}: {value}")
