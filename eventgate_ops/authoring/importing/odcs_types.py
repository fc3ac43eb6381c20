"""The type of one value in an ODCS file, from its logical type, its physical type and their options."""

import re

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Imported
from eventgate_ops.authoring.importing.limits import number_type

_BY_PHYSICAL_TYPE = {
    "string": r"n?(var)?char.*|text|string|uuid",
    "integer": r"(tiny|small|big)?int(eger|[0-9]*)|long",
    "number": r"decimal.*|numeric.*|number.*|double.*|float.*|real",
    "boolean": r"bool(ean)?",
    "timestamp": r"timestamp.*|datetime.*",
    "date": r"date",
}
_JAVA_LETTERS = {
    "yyyy": "%Y",
    "uuuu": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "EEE": "%a",
    "HH": "%H",
    "hh": "%I",
    "a": "%p",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "SSSSSS": "%f",
    "T": "T",
    **dict.fromkeys(("Z", "X", "XX", "XXX", "xx", "xxx"), "%z"),
}
_ISO = re.compile(r"%Y-%m-%d(T%H:%M(:%S(\.%f)?)?(%z|Z)?)?")


def value_type(element: Keys, where: str, imported: Imported) -> Keys:
    """Takes the keys that it uses out of the element."""
    options, physical = element["logicalTypeOptions"], str(element.get("physicalType", "")).lower()
    implied = next((kind for kind, names in _BY_PHYSICAL_TYPE.items() if re.fullmatch(names, physical)), None)
    logical = element.pop("logicalType", implied)
    sizes = [int(size) for size in re.findall(r"(?<=[(,])\s*([0-9]+)", physical)]
    if logical == "string":
        if implied == "string" and sizes:
            options.setdefault("maxLength", sizes[0])
        return {"type": "string"}
    if logical == "integer":
        return _integer(options)
    if logical == "number":
        if physical.startswith(("decimal", "numeric", "number")):
            if sizes and sizes[0] <= 38:
                return {"type": "decimal", "scale": [*sizes, 0][1], "digits": sizes[0], "numbers": True}
            imported.note(where, f"the exactness of {physical}; make it a decimal, with its scale")
        return number_type(options)
    if logical == "boolean":
        return {"type": "boolean"}
    if logical in ("date", "timestamp"):
        # Before version 3.1, `date` stood for timestamps too.
        has_clock = logical == "timestamp" or implied == "timestamp" or re.search("HH|hh", options.get("format", ""))
        return _time("timestamp" if has_clock else "date", options, where, imported)
    kind = "string" if logical == "time" else "json"
    imported.note(where, f"{logical or physical or 'a value without a type'} is taken as {kind}")
    return {"type": kind}


def _integer(options: Keys) -> Keys:
    if width := re.fullmatch(r"([iu])(8|16|32)|i64", options.get("format", "")):
        del options["format"]
        if width[1]:
            count = 1 << int(width[2])
            lowest = -count // 2 if width[1] == "i" else 0
            for keyword, bound in (("Minimum", lowest), ("Maximum", lowest + count - 1)):
                if f"exclusive{keyword}" not in options:
                    options.setdefault(keyword.lower(), bound)
    return {"type": "integer"}


def _time(kind: str, options: Keys, where: str, imported: Imported) -> Keys:
    pattern = _strptime(options["format"]) if "format" in options else None
    if pattern:
        del options["format"]
    more: Keys = {}
    if kind == "timestamp":
        lacks_offset = options.pop("timezone", None) is False or (
            pattern and not pattern.endswith(("%z", "T%H:%M:%SZ"))
        )
        if lacks_offset or "defaultTimezone" in options:
            more["timezone"] = options.pop("defaultTimezone", "UTC")
    if pattern and not _ISO.fullmatch(pattern):
        more["format"] = pattern
    return imported.limited({"type": kind}, more, where)


def _strptime(java: str) -> str | None:
    """None if the pattern of Java's DateTimeFormatter has a letter that strptime lacks."""
    pattern = ""
    for part in re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", java):
        if part[2] and part[0] not in _JAVA_LETTERS:
            return None
        pattern += _JAVA_LETTERS[part[0]] if part[2] else (part[1] or part[0]).replace("%", "%%")
    return pattern
