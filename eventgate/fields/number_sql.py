"""Numbers from text and back, in SQL. A leading zero or a plus sign would be lost, so `007` does not become 7."""

from eventgate.fields.spec import FieldSpec
from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax

_FLOAT_DIGITS = 15  # any decimal with this many significant digits comes back from a float unchanged


def exact(sql: SqlSyntax, text: str, digits: int, scale: int, type_: ColumnType) -> str:
    """An integer column gets the number of its smallest units."""
    whole = f"(0|[1-9][0-9]{{0,{digits - scale - 1}}})" if digits > scale else "0"
    fits = sql.matches(text, f"-?{whole}([.][0-9]{{0,{scale}}}0*)?")
    if type_.kind == "integer":
        text = f"{_whole(text)} || {_fraction(text, scale)}" if scale else _whole(text)
    return f"CASE WHEN {fits} THEN {sql.cast(text, type_)} END"


def as_float(sql: SqlSyntax, text: str) -> str:
    significant = f"LENGTH(TRIM(REPLACE(REPLACE({text}, '-', ''), '.', ''), '0'))"
    plain = sql.matches(text, "-?(0|[1-9][0-9]{0,299})([.][0-9]{1,300})?")
    return f"CASE WHEN {plain} AND {significant} <= {_FLOAT_DIGITS} THEN {sql.cast(text, ColumnType('float'))} END"


def decimal_text(sql: SqlSyntax, value: str, digits: int, scale: int) -> str:
    text = sql.text(value)
    whole = _whole(text) if digits > scale else f"IF({value} < 0, '-0', '0')"
    return f"({whole} || '.' || {_fraction(text, scale)})" if scale else whole


def minor_units_text(sql: SqlSyntax, value: str, scale: int) -> str:
    if not scale:
        return sql.text(value)
    digits = f"LTRIM({sql.text(value)}, '-')"
    padded = f"'{'0' * scale}' || {digits}"
    whole = sql.text(sql.cast(f"LEFT({padded}, LENGTH({digits}))", ColumnType("integer")))
    return f"(IF({value} < 0, '-', '') || {whole} || '.' || RIGHT({padded}, {scale}))"


def without_separators(sql: SqlSyntax, text: str, spec: FieldSpec) -> str:
    point, thousands = spec.decimal_separator, spec.thousands_separator
    if point == "." and not thousands:
        return text
    grouped = f"|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})+" if thousands else ""
    plain = f"REPLACE({text}, {sql.literal(thousands)}, '')" if thousands else text
    written = sql.matches(text, f"-?([0-9]+{grouped})([{point}][0-9]+)?")
    return f"CASE WHEN {written} THEN REPLACE({plain}, '{point}', '.') END"


def with_whole_part(sql: SqlSyntax, text: str, point: str) -> str:
    """`.5` as `0.5`."""
    padded = f"REPLACE({text}, '{point}', '0{point}')"
    return f"CASE WHEN {sql.matches(text, f'-?[{point}][0-9]+')} THEN {padded} ELSE {text} END"


def _whole(text: str) -> str:
    return f"REGEXP_REPLACE({text}, '[.].*', '')"


def _fraction(text: str, scale: int) -> str:
    return f"RPAD(REGEXP_REPLACE({text}, '^[^.]*[.]?', ''), {scale}, '0')"
