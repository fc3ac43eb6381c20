"""Fields from an Open Data Contract Standard file, version 3. What is carried over is taken out; the rest is listed."""

import re
from typing import Any

from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Fields, Imported, has_room, inside, optional
from eventgate_ops.authoring.importing.limits import take_limits
from eventgate_ops.authoring.importing.odcs_types import value_type
from eventgate_ops.authoring.naming import are_steps

_DESCRIPTIVE = {
    *("id", "version", "status", "tenant", "domain", "dataProduct", "contractCreatedTs", "tags", "businessName"),
    *("authoritativeDefinitions", "customProperties", "examples", "dataGranularityDescription", "description"),
    *("physicalType", "physicalName", "partitioned", "partitionKeyPosition", "criticalDataElement", "encryptedName"),
    *("transformSourceObjects", "transformLogic", "transformDescription"),
}
"""They say nothing about a valid record, and share one line of the list."""
_OPEN_CLASSES = ("public", "internal")


def is_odcs(written: Any) -> bool:
    return isinstance(written, dict) and (written.get("kind") == "DataContract" or "apiVersion" in written)


def from_odcs(written: Keys, wanted: str | None) -> Imported:
    """`wanted` names one of the file's objects. The default is the first."""
    contract = _stated(written)
    contract.pop("kind", None)
    if not re.match(r"v?3\b", str(contract.pop("apiVersion", ""))):
        raise InvalidInput("its apiVersion is not v3; only version 3 of the Open Data Contract Standard is read")
    objects = {one["name"]: one for one in contract.pop("schema", [])}
    if not objects:
        raise InvalidInput("it has no `schema`; add the object and its properties")
    if wanted and wanted not in objects:
        raise InvalidInput(f"--object: there is no {wanted!r}; use one of {', '.join(objects)}")
    record = _stated(objects.pop(wanted or next(iter(objects))))
    reader = _Reader(Imported(record.pop("name")))
    imported = reader.imported
    if objects:
        imported.note("schema", f"{', '.join(objects)}: a contract has one object, and --object chooses another")
    elif "name" in contract:
        imported.name = contract.pop("name")
    imported.other_keys = _about(contract, record)
    record.pop("logicalType", None)
    imported.fields = reader.members(record, "")
    imported.identity = [name for _, name in sorted(reader.primary_key, key=lambda part: part[0])]
    for name in reader.unique:
        if imported.identity != [name]:
            imported.note(name, "unique; only the identity tells events apart")
    reader.note_the_rest(record, "")
    reader.note_the_rest(contract, "")
    if reader.descriptive:
        imported.note("", f"what only describes the data: {', '.join(sorted(reader.descriptive))}")
    return imported


def _stated(element: Keys) -> Keys:
    """A copy without the keys that templates leave empty."""
    return {key: value for key, value in element.items() if value is not False and value not in (None, "", [], {})}


def _about(contract: Keys, record: Keys) -> Keys:
    team = contract.get("team", [])
    members = team.get("members", []) if isinstance(team, dict) else team
    owners = [
        one.get("username") for one in members if str(one.get("role")).lower() == "owner" and not one.get("dateOut")
    ]
    purpose = contract.get("description")
    about = {
        "owner": (team.get("name") if isinstance(team, dict) else None) or next(iter(owners), None),
        "description": record.pop("description", None)
        or (purpose.get("purpose") if isinstance(purpose, dict) else purpose),
    }
    return {key: str(value).strip() for key, value in about.items() if value}


class _Reader:
    def __init__(self, imported: Imported) -> None:
        self.imported = imported
        self.primary_key: list[tuple[int, str]] = []
        self.unique: list[str] = []
        self.descriptive: set[str] = set()

    def members(self, parent: Keys, where: str) -> Fields:
        required = parent.get("logicalTypeOptions", {}).pop("required", [])
        properties = parent.pop("properties", [])
        for name in sorted(set(required) - {one["name"] for one in properties}):
            self.imported.note(where, f"required: {name} is not among the properties")
        fields: Fields = {}
        for written in properties:
            element = _element(written) | ({"required": True} if written["name"] in required else {})
            self.imported.add(fields, self._property(element, where), where)
        return fields

    def _property(self, element: Keys, parent: str) -> Fields:
        logical_name = element.pop("name")
        name = element.pop("physicalName", logical_name)
        where = inside(parent, name)
        if name != logical_name:
            self.imported.note(where, f"its name {logical_name}; records are expected to use the physicalName")
        if "description" in element:
            self.imported.descriptions[where] = str(element.pop("description"))
        position = element.pop("primaryKeyPosition", -1)
        if "[]" not in where and element.pop("primaryKey", False):
            self.primary_key.append((position if position > 0 else len(self.primary_key) + 1, where))
            element["required"] = True
        if element.pop("unique", False):
            self.unique.append(where)
        _take_quality(element)
        required = element.pop("required", False)
        masked = self._masking(element)
        names = [one.get("physicalName") or one["name"] for one in element.get("properties", [])]
        if names and has_room(where) and are_steps(name, *names):
            element.pop("logicalType", None)
            fields = self.imported.flattened(name, self.members(element, where), where, required=required)
        else:
            keys = self._field(element, where)
            fields = {name: keys if required else optional(keys)}
        self.note_the_rest(element, where)
        return {name: keys | masked for name, keys in fields.items()}

    def _masking(self, element: Keys) -> Keys:
        """Classes are free text, so any but the open ones is masked."""
        return {} if str(element.pop("classification", "public")).lower() in _OPEN_CLASSES else {"sensitive": True}

    def _field(self, element: Keys, where: str) -> Keys:
        self.imported.count_field()
        if "items" in element and has_room(where):
            element.pop("logicalType", None)
            keys = self._array(_element(element.pop("items")), where + "[]")
        else:
            keys = value_type(element, where, self.imported)
        limits = take_limits(keys, element["logicalTypeOptions"])
        if "enum" in element:
            values = (one["value"] if isinstance(one, dict) else one for one in element.pop("enum"))
            limits["one_of"] = [value for value in values if value is not None]
        return self.imported.limited(keys, limits, where)

    def _array(self, item: Keys, where: str) -> Keys:
        self.imported.differs("no element of an array may be null")
        _take_quality(item)
        for key in ("name", "required"):
            item.pop(key, None)
        keys = {"type": "array"} | self._masking(item)
        if item.get("properties"):
            item.pop("logicalType", None)
            keys["fields"] = self.members(item, where)
        else:
            keys["items"] = value_type(item, where, self.imported) if "items" in item else self._field(item, where)
        self.note_the_rest(item, where)
        return keys

    def note_the_rest(self, element: Keys, where: str) -> None:
        for rule in element.pop("quality", []):
            name = next((rule[key] for key in ("name", "metric", "rule", "description", "type") if rule.get(key)), "")
            self.imported.note(where, f"quality: {name}")
        options = element.pop("logicalTypeOptions", {})
        for key, value in (element | options).items():
            if key in _DESCRIPTIVE:
                self.descriptive.add(key)
            else:
                self.imported.note(where, key if isinstance(value, dict | list) else f"{key}: {value}")


def _element(written: Keys) -> Keys:
    options = {key: value for key, value in (written.get("logicalTypeOptions") or {}).items() if value is not None}
    return _stated(written) | {"logicalTypeOptions": options}


def _take_quality(element: Keys) -> None:
    """Rewrites as plain keys the rules that allow no exception, and so can be judged on one record."""
    element["quality"] = [rule for rule in element.get("quality", []) if not _rewritten(rule, element)]


def _rewritten(rule: Keys, element: Keys) -> bool:
    metric, arguments = rule.get("metric") or rule.get("rule"), rule.get("arguments") or rule
    bounds = {key: value for key, value in rule.items() if key.startswith("must")}
    is_absolute = bounds in ({"mustBe": 0}, {"mustBeLessOrEqualTo": 0}) or (not bounds and "rule" in rule)
    if not is_absolute or str(rule.get("severity", "error")).lower() in ("info", "warn", "warning"):
        return False
    if metric in ("nullValues", "nullCheck"):
        element["required"] = True
        return True
    if metric not in ("invalidValues", "validValues") or ("validValues" in arguments) == ("pattern" in arguments):
        return False
    if "pattern" in arguments:
        return bool(element["logicalTypeOptions"].setdefault("pattern", arguments["pattern"]) == arguments["pattern"])
    return bool(element.setdefault("enum", arguments["validValues"]) == arguments["validValues"])
