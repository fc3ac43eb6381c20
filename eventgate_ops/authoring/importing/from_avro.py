"""Fields from an Avro schema. Decoding holds a message to the schema, so only what a column cannot say is lost."""

from typing import Any

from eventgate.formats.payloads.binary.avro_schema import AvroSchema, Type, parse_avro
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Fields, Imported, has_room, inside, nested, optional
from eventgate_ops.authoring.naming import are_steps

_PLAIN = {"string": "string", "boolean": "boolean", "int": "integer", "long": "integer"}
_PLAIN |= {"float": "float", "double": "float"}
_UNITS = ("millis", "micros", "nanos")


def from_avro(text: str) -> Imported:
    schema = parse_avro(text)
    records = schema.branches(schema.root)
    if {one["type"] for one in records} != {"record"}:
        raise InvalidInput("an event is a record; give a schema of type record")
    imported = Imported(records[0]["name"].rpartition(".")[2] if len(records) == 1 else None, unknown_fields="reject")
    imported.other_keys = {"payload": {"format": "avro"}}
    if len(records) == 1 and records[0].get("doc"):
        imported.other_keys["description"] = str(records[0]["doc"]).strip()
    imported.fields = _Reader(schema, imported).members(records, "", ())
    return imported


class _Reader:
    def __init__(self, schema: AvroSchema, imported: Imported) -> None:
        self.schema, self.imported = schema, imported

    def members(self, records: list[Keys], where: str, above: tuple[str, ...]) -> Fields:
        """Of a value that is one of these records. `above` names the records that hold it."""
        if len(records) > 1:
            names = ", ".join(one["name"] for one in records)
            self.imported.note(where, f"which record it is, of {names}; a field that some of them lack is optional")
        types: dict[str, list[Type]] = {}
        for member in (member for record in records for member in record["fields"]):
            types.setdefault(member["name"], []).append(member["type"])
            if member.get("doc"):
                self.imported.descriptions[inside(where, member["name"])] = str(member["doc"])
            if member.get("aliases"):
                self.imported.note(inside(where, member["name"]), "aliases; a list in `path` reads other names too")
        fields: Fields = {}
        above = (*above, *(one["name"] for one in records))
        for name, own in types.items():
            is_required = len(own) == len(records) and not any(map(self._takes_null, own))
            found = self._member(name, self._options(own), inside(where, name), above)
            self.imported.add(fields, {n: keys if is_required else optional(keys) for n, keys in found.items()}, where)
        return fields

    def _member(self, name: str, options: list[Keys], where: str, above: tuple[str, ...]) -> Fields:
        names = (member["name"] for one in options for member in one.get("fields", ()))
        if _are_new_records(options, where, above) and are_steps(name, *names):
            return nested(name, self.members(options, where, above))
        self.imported.count_field()
        if [one["type"] for one in options] == ["array"]:
            return {name: self._array(options[0]["items"], where, above)}
        return {name: self._value(options, where)}

    def _array(self, items: Type, where: str, above: tuple[str, ...]) -> Keys:
        options = self._options([items])
        if self._takes_null(items) or any(one["type"] == "array" for one in options):
            return self._as_json(where, "an array that holds nulls or arrays")
        if _are_new_records(options, where, above):
            return {"type": "array", "fields": self.members(options, where + "[]", above)}
        return {"type": "array", "items": self._value(options, where + "[]")}

    def _value(self, options: list[Keys], where: str) -> Keys:
        if len(options) != 1:
            kinds = " or ".join(one.get("name") or one["type"] for one in options)
            return self._as_json(where, f"the choice of {kinds}" if kinds else "a value that is always null")
        type_, kind = options[0], options[0]["type"]
        if keys := self._logical(type_, where):
            return keys
        if kind == "enum":
            return self.imported.limited({"type": "string"}, {"one_of": type_["symbols"]}, where)
        if kind in ("bytes", "fixed"):
            self.imported.note(where, f"{kind} is taken as a string, in Base64")
            return {"type": "string"}
        if kind in ("float", "double"):
            self.imported.differs("NaN and the infinities are rejected")
        if kind in _PLAIN:
            return {"type": _PLAIN[kind]}
        return self._as_json(
            where, "a record that is empty, too deep or inside itself" if kind == "record" else "a map"
        )

    def _logical(self, type_: Keys, where: str) -> Keys | None:
        name, base = str(type_.get("logicalType", "")), type_["type"]
        family, _, unit = name.rpartition("-")
        if name == "decimal" and base in ("bytes", "fixed"):
            return self._decimal(type_.get("precision") or 38, type_.get("scale", 0), where)
        if (name, base) == ("date", "int"):
            return {"type": "date"}
        if family in ("timestamp", "local-timestamp") and unit in _UNITS and base == "long":
            if unit == "nanos":
                self.imported.differs("a timestamp that is finer than a microsecond is rejected")
            if family != "timestamp":
                self.imported.note(where, f"{name} has no time zone; replace UTC with the producer's")
            return {"type": "timestamp"} | ({} if family == "timestamp" else {"timezone": "UTC"})
        if (name, base) in (("time-millis", "int"), ("time-micros", "long")):
            self.imported.note(where, f"{name} is taken as a string, such as 09:30:00")
            return {"type": "string"}
        if name == "uuid" and (base == "string" or type_.get("size") == 16):
            return {"type": "string", "pattern": "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"}
        if name == "duration" and type_.get("size") == 12:
            return self._as_json(where, "a duration")
        if name:
            self.imported.note(where, f"logicalType: {name}; it is read as a plain {base}")
        return None

    def _decimal(self, digits: int, scale: int, where: str) -> Keys:
        if digits > 38:
            digits, scale = 38, min(scale, 18)
            self.imported.note(where, f"more than 38 digits; it has 38, of which {scale} are decimals")
        return {"type": "decimal", "scale": scale, "digits": digits}

    def _as_json(self, where: str, what: str) -> Keys:
        self.imported.note(where, f"{what} is taken as json")
        return {"type": "json"}

    def _options(self, types: list[Type]) -> list[Keys]:
        """The different things but null that a value of any of these types can be."""
        found: list[dict[str, Any]] = []
        for branch in (branch for type_ in types for branch in self.schema.branches(type_)):
            if branch not in found:
                found.append(branch)
        return found

    def _takes_null(self, type_: Type) -> bool:
        found = self.schema.resolved(type_)
        return any(map(self._takes_null, found)) if isinstance(found, list) else found["type"] == "null"


def _are_new_records(options: list[Keys], where: str, above: tuple[str, ...]) -> bool:
    are_records = all(one["type"] == "record" and one["name"] not in above for one in options)
    return are_records and any(one["fields"] for one in options) and has_room(where)
