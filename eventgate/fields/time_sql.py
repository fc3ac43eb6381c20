"""Dates and instants from text, in SQL. A reading is None for a format that SQL might not read as the gate does."""

import re
from collections.abc import Iterable
from itertools import combinations

from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax

_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]{1,6})?"
_OFFSET = "(Z|[+-][0-9]{2}(:[0-9]{2})?)"
_DIRECTIVES = {
    "Y": "[0-9]{4}",
    "y": "[0-9]{2}",
    **dict.fromkeys("mdI", "[0-9]{1,2}"),
    "H": "([01]?[0-9]|2[0-3])",
    **dict.fromkeys("MS", "[0-5]?[0-9]"),
    **dict.fromkeys("bBp", "[A-Za-z]+"),
}
_DATE, _INSTANT = ColumnType("date"), ColumnType("timestamp")


def agreed(sql: SqlSyntax, readings: Iterable[str | None], type_: ColumnType) -> str:
    """As in the gate, a text that two formats read differently has no value."""
    usable = list(filter(None, readings))
    if len(usable) < 2:
        return usable[0] if usable else sql.null(type_)
    agree = " AND ".join(f"COALESCE(({one}) = ({other}), TRUE)" for one, other in combinations(usable, 2))
    return f"CASE WHEN {agree} THEN COALESCE({', '.join(usable)}) END"


def iso_date(sql: SqlSyntax, text: str) -> str:
    return f"CASE WHEN {sql.matches(text, _DAY)} THEN {sql.cast(text, _DATE)} END"


def iso_instant(sql: SqlSyntax, text: str, zone: str | None) -> str:
    standard = f"CASE WHEN {sql.matches(text, _DAY + _CLOCK + _OFFSET)} THEN {sql.cast(text, _INSTANT)} END"
    if not zone:
        return standard
    local = f"{sql.pick('TRY_CAST', 'SAFE_CAST')}({text} AS DATETIME)"
    return f"CASE WHEN {sql.matches(text, _DAY + _CLOCK)} THEN {_in_zone(sql, local, zone)} ELSE {standard} END"


def epoch(sql: SqlSyntax, text: str, factor: int) -> str:
    """`factor` is the number of microseconds in one unit."""
    number = f"CASE WHEN {sql.matches(text, '-?[0-9]+')} THEN {sql.cast(text, ColumnType('integer'))} END"
    in_range = f"{number} BETWEEN {-62135596800 * 10**6 // factor} AND {253402300799 * 10**6 // factor}"
    micros = f"CASE WHEN {in_range} THEN {number} END * {factor}"
    return sql.pick(sql.instant(f"make_timestamp({micros})", "UTC"), f"TIMESTAMP_MICROS({micros})")


def nanos_as_micros(sql: SqlSyntax, text: str) -> str:
    return f"CASE WHEN {sql.matches(text, '-?[0-9]+000')} THEN REGEXP_REPLACE({text}, '000$', '') END"


def without_loose_parts(sql: SqlSyntax, text: str) -> str:
    """` UTC` as `Z`, and no zeros past the microsecond."""
    zoned = f"REGEXP_REPLACE({text}, ' UTC$', 'Z')"
    zeros, groups = sql.literal("([.][0-9]{6})0+($|[Z+-])"), sql.literal(r"\1\2")
    return f"REGEXP_REPLACE({zoned}, {zeros}, {groups})"


def by_pattern(sql: SqlSyntax, text: str, form: str, zone: str | None) -> str | None:
    """An instant in this zone or, without one, a date."""
    parts = re.findall("%.|.", form, re.DOTALL)
    known = "".join(_DIRECTIVES) if zone else "YymdbB"
    if any(len(part) > 1 and part[1] not in known for part in parts) or re.search("%[ymdHIMS]%[ymdHIMS]%Y", form):
        return None
    pattern = "".join(_DIRECTIVES[part[1]] if len(part) > 1 else f"\\x{{{ord(part):x}}}" for part in parts)
    if re.search("%[a-zA-Z]%[mdHMS]", form):  # without a separator, a value that is a digit short has two readings
        pattern = pattern.replace("{1,2}", "{2}").replace("]?[", "][")
    written = sql.literal(form)
    local = sql.pick(f"try_strptime({text}, {written})", f"SAFE.PARSE_DATETIME({written}, {text})")
    value = _in_zone(sql, local, zone) if zone else f"CAST({local} AS DATE)"
    return f"CASE WHEN {sql.matches(text, pattern)} THEN {value} END"


def midnight(sql: SqlSyntax, day: str, zone: str) -> str:
    return sql.instant(f"CAST({day} AS DATETIME)", zone)


def _in_zone(sql: SqlSyntax, local: str, zone: str) -> str:
    """Null for a time that a clock change skips or repeats."""
    instant = sql.instant(local, zone)
    if zone == "UTC":
        return instant
    near = [
        sql.pick(f"{instant} + INTERVAL ({minutes}) MINUTE", f"TIMESTAMP_ADD({instant}, INTERVAL {minutes} MINUTE)")
        for minutes in (-60, -30, 30, 60)
    ]
    once = f"{local} NOT IN ({', '.join(sql.local(other, zone) for other in near)})"
    return f"CASE WHEN {sql.local(instant, zone)} = {local} AND {once} THEN {instant} END"
