"""Works a JSON Schema's `$ref`, `allOf` and "this or null" into one set of keywords."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from referencing.jsonschema import DRAFT201909, DRAFT202012

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Imported
from eventgate_ops.authoring.importing.json_references import Node, NotFollowed
from eventgate_ops.authoring.importing.limits import whole

ANNOTATIONS = {
    "$schema",
    "$id",
    "id",
    "$anchor",
    "$comment",
    "$defs",
    "definitions",
    "title",
    "description",
    "examples",
}
_KINDS = {str: "string", int: "integer", Decimal: "number", bool: "boolean", list: "array", dict: "object"}


class Choice(NamedTuple):
    """One of the alternatives of the `oneOf` or `anyOf` at a place."""

    where: str
    node: Node


@dataclass
class Merged:
    """What a value has to satisfy. A list of nodes stands for all of them together."""

    kinds: set[str] | None = None
    """The JSON types but null; None if any will do. `number` comes with `integer`."""
    takes_null: bool = True
    values: list[Any] | None = None
    properties: dict[str, list[Node]] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    closed_to: list[set[str]] = field(default_factory=list)
    """For each `additionalProperties: false`, the keys that it allows."""
    items: list[Node] = field(default_factory=list)
    alternatives: list[tuple[str, list[Node]]] = field(default_factory=list)
    keywords: Keys = field(default_factory=dict)
    """All others."""


@dataclass
class Merger:
    imported: Imported
    choice: Choice | None = None

    def merged(self, nodes: list[Node], where: str) -> Merged:
        result = Merged()
        for node in nodes:
            self._join(result, self._one(node, where), where)
        return result

    def _one(self, node: Node, where: str) -> Merged:
        if isinstance(node.written, bool):
            if not node.written:
                self.imported.note(where, "the schema forbids it")
            return Merged()
        keywords = {**node.written}
        # OpenAPI's `nullable` adds null to whatever the other keywords allow.
        also_null = keywords.pop("nullable", False) is True
        parts = self._referred(node, keywords, where) + list(map(node.child, keywords.pop("allOf", [])))
        choices = {key: list(map(node.child, keywords.pop(key))) for key in ("anyOf", "oneOf") if key in keywords}
        result = _own(node, keywords)
        for part in parts:
            self.imported.count_field()
            self._join(result, self._one(part, where), where)
        for keyword, alternatives in choices.items():
            self._join(result, self._either(keyword, alternatives, where), where)
        result.takes_null |= also_null
        return result

    def _referred(self, node: Node, keywords: Keys, where: str) -> list[Node]:
        if "$ref" not in keywords:
            return []
        reference = keywords.pop("$ref")
        if keywords.keys() - ANNOTATIONS and node.dialect not in (DRAFT201909, DRAFT202012):
            self.imported.note(where, "the keywords beside $ref are applied, although this draft ignores them")
        try:
            return [node.follow(reference)]
        except NotFollowed as why:
            self.imported.note(where, f"$ref: {reference}: {why}")
            return []

    def _either(self, keyword: str, alternatives: list[Node], where: str) -> Merged:
        others = [node for node in alternatives if node.written != {"type": "null"}]
        has_null = len(others) < len(alternatives)
        if self.choice and self.choice.where == where:
            others = [node for node in others if node.written is self.choice.node.written] or others
        if len(others) != 1:
            return Merged(alternatives=[(keyword, alternatives)])
        self.imported.count_field()
        result = self._one(others[0], where)
        if has_null:
            result.takes_null = keyword == "anyOf" or not result.takes_null
        return result

    def _join(self, result: Merged, part: Merged, where: str) -> None:
        if part.kinds is not None:
            result.kinds = part.kinds if result.kinds is None else result.kinds & part.kinds
        if part.values is not None:
            result.values = _in_both(result.values, part.values)
        result.takes_null &= part.takes_null
        for name, nodes in part.properties.items():
            result.properties.setdefault(name, []).extend(nodes)
        result.required += part.required
        result.closed_to += part.closed_to
        result.items += part.items
        result.alternatives += part.alternatives
        for keyword, value in part.keywords.items():
            if result.keywords.setdefault(keyword, value) != value and keyword not in ANNOTATIONS:
                self.imported.note(where, f"a second {keyword}")


def _own(node: Node, keywords: Keys) -> Merged:
    own = Merged(keywords=keywords, required=list(keywords.pop("required", [])))
    if "type" in keywords:
        written = keywords.pop("type")
        kinds = {written} if isinstance(written, str) else set(written)
        own.kinds, own.takes_null = kinds - {"null"} | ({"integer"} if "number" in kinds else set()), "null" in kinds
    if "enum" in keywords:
        own.values = list(map(whole, keywords.pop("enum")))
    if "const" in keywords:
        own.values = _in_both(own.values, [whole(keywords.pop("const"))])
    own.takes_null &= own.values is None or None in own.values
    own.properties = {name: [node.child(written)] for name, written in keywords.pop("properties", {}).items()}
    if isinstance(keywords.get("additionalProperties"), bool) and not keywords.pop("additionalProperties"):
        own.closed_to = [set(own.properties)]
    if isinstance(keywords.get("items"), dict) and "prefixItems" not in keywords:
        own.items = [node.child(keywords.pop("items"))]
    return own


def _in_both(first: list[Any] | None, second: list[Any]) -> list[Any]:
    typed = [(type(value), value) for value in second]  # to Python, true is 1
    return second if first is None else [value for value in first if (type(value), value) in typed]


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), "null")
