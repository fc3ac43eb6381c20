"""Fields from a BigQuery schema, as `bq show --schema` or `bq show --format=json` prints it."""

from typing import Any

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Imported, has_room

_TYPES = {
    **dict.fromkeys(("INTEGER", "INT64"), "integer"),
    **dict.fromkeys(("FLOAT", "FLOAT64"), "float"),
    **dict.fromkeys(("BOOLEAN", "BOOL"), "boolean"),
    **{name: name.lower() for name in ("STRING", "DATE", "TIMESTAMP", "JSON")},
}


def from_bigquery(written: Any) -> Imported:
    table: Keys = {"fields": written} if isinstance(written, list) else written
    imported = Imported(name=table.get("tableReference", {}).get("tableId"))
    imported.identity = table.get("tableConstraints", {}).get("primaryKey", {}).get("columns", [])
    if table.get("tableConstraints", {}).get("foreignKeys"):
        imported.note("", "foreignKeys; a rule with must_exist_in can check one")
    imported.fields = _fields(table.get("schema", table)["fields"], "", imported)
    return imported


def _fields(columns: list[dict[str, Any]], parent: str, imported: Imported) -> dict[str, Keys]:
    fields: dict[str, Keys] = {}
    for column in columns:
        imported.count_field()
        name, mode = column["name"], (column.get("mode") or "NULLABLE").upper()
        where = parent + name
        if column.get("description"):
            imported.descriptions[where] = column["description"]
        for key in ("defaultValueExpression", "collation", "roundingMode"):
            if column.get(key):
                imported.note(where, f"{key}: {column[key]}")
        members = _fields(column["fields"], where + ".", imported) if column.get("fields") and has_room(where) else None
        if mode == "REPEATED":
            keys = {"type": "array"} | ({"fields": members} if members else {"items": _value(column, where, imported)})
        elif members:
            fields |= imported.flattened(name, members, where, required=mode == "REQUIRED")
            continue
        else:
            keys = _value(column, where, imported)
        fields[name] = keys if mode == "REQUIRED" else keys | {"required": False}
    return fields


def _value(column: dict[str, Any], where: str, imported: Imported) -> Keys:
    kind = column.get("type", "STRING").upper()
    keys: Keys = {"type": _TYPES.get(kind, "json" if kind in ("RECORD", "STRUCT") else "string")}
    if kind in ("NUMERIC", "BIGNUMERIC", "DECIMAL", "BIGDECIMAL"):
        digits, scale = (76, 38) if kind.startswith("BIG") else (38, 9)
        if column.get("precision"):
            digits, scale = int(column["precision"]), int(column.get("scale") or 0)
        if digits > 38:
            digits, scale = 38, min(scale, 18)
            imported.note(where, f"more than 38 digits; it has 38, of which {scale} are decimals")
        keys = {"type": "decimal", "scale": scale, "digits": digits}
    elif kind == "DATETIME":
        imported.note(where, "DATETIME is taken as a string; with a `timezone` it can be a timestamp")
    elif kind not in _TYPES:
        imported.note(where, f"{kind} is taken as {keys['type']}")
    if keys["type"] in ("integer", "float", "boolean", "decimal", "timestamp"):
        keys["loose"] = True  # an export has "3" for an integer, and ends a time in UTC
    if keys["type"] == "float":
        imported.differs("a float that is NaN or infinite is rejected")
    if column.get("policyTags", {}).get("names"):
        keys["sensitive"] = True
    if kind == "STRING" and column.get("maxLength"):
        keys["max_length"] = int(column["maxLength"])
    return keys
