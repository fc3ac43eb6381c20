"""Numbers, exactly. A value that cannot be read without rounding becomes null."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from eventgate.fields import number_sql
from eventgate.fields.base import SCALAR_KEYS, Field, JsonKind, Mistakes
from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax

if TYPE_CHECKING:
    import pyarrow as pa

_Parse = Callable[["pa.Array"], "pa.Array"]
_INTEGER_TYPES = "INT64|U?(TINY|SMALL|BIG)INT|U?INTEGER"


class _Number(Field):
    keys = SCALAR_KEYS | {"min", "max", "decimal_separator", "thousands_separator", "loose"}
    roles = frozenset({"key", "sum"})

    @property
    def _has_decimals(self) -> bool:
        return True

    def mistakes(self) -> Mistakes:
        if self._has_decimals and self.spec.thousands_separator == self.spec.decimal_separator:
            yield "thousands_separator", "equals the decimal separator; set decimal_separator too"

    def rereadings(self, other: Field) -> Iterator[str]:
        yield from super().rereadings(other)
        assert isinstance(other, _Number)
        for one, two in ((self, other), (other, self)):
            if two._has_decimals and one.spec.thousands_separator == two.spec.decimal_separator:
                yield "thousands_separator"

    def _parsed(self, text: "pa.Array", standard: bool, strictly: _Parse, loosely: _Parse | None = None) -> "pa.Array":
        from eventgate.fields.number_text import without_separators, written_out
        from eventgate.support.arrays import completed

        text = text if standard else without_separators(text, self.spec, whole=not self._has_decimals)
        if not self.spec.loose:
            return strictly(text)
        return completed(strictly(text), text, loosely or (lambda others: strictly(written_out(others))))

    def _standard_sql(self, sql: SqlSyntax, text: str, standard: bool) -> str:
        if self.spec.loose and not standard:
            text = number_sql.with_whole_part(sql, text, self.spec.decimal_separator)
        return text if standard else number_sql.without_separators(sql, text, self.spec)

    def id_order_sql(self, sql: SqlSyntax, text: str) -> str:
        return f"({self.parse_sql(sql, text, standard=True)})"

    def samples(self, numbers: Sequence[int], *, serial: bool) -> Iterator[list[Any]]:
        high, low = (None if limit is None else Decimal(str(limit)) for limit in (self.spec.max, self.spec.min))
        if low is None:
            low = Decimal(0) if high is None else min(Decimal(0), high - 1)
        if high is not None:
            numbers = [number % (int((high - low) / self._step) + 1) for number in numbers]
        yield [self.json_value(format(low + number * self._step, "f"), standard=True) for number in numbers]

    @property
    def _step(self) -> Decimal:
        """Between made-up values."""
        return Decimal(1).scaleb(-self.scale)

    def json_value(self, text: str, *, standard: bool) -> Any:
        return Decimal(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) else None


class IntegerField(_Number):
    type = "integer"
    keys = _Number.keys | {"pattern"}
    table_types = _INTEGER_TYPES
    converts_exactly = True

    @property
    def form(self) -> str:
        loosely = ", in quotes without a leading zero, or with decimals that are zero up to 2^53"
        return "a whole number within 64 bits" + loosely * self.spec.loose

    @property
    def _has_decimals(self) -> bool:
        """Without them, a point may separate its thousands."""
        return self.spec.loose

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        return frozenset({"integer", "fraction", "string"} if self.spec.loose else {"integer"})

    @property
    def keeps_exponent(self) -> bool:
        return self.spec.loose

    @property
    def code_pattern(self) -> str | None:
        return r"(?s)[^0-9]*0[0-9].*|[^0-9]*\+.*" if self.spec.loose else None

    @property
    def standard_kinds(self) -> frozenset[str]:
        return frozenset({"integer", "decimal", "float"} if self.spec.loose else {"integer", "decimal"})

    @property
    def canonical_as_sent(self) -> bool:
        return not (self.spec.trim or self.spec.attribute or self.spec.loose)

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        from eventgate.fields.number_text import integers, whole_floats

        return self._parsed(text, standard, integers, whole_floats)

    def before_spelling(self, values: "pa.Array") -> "pa.Array":
        return values

    def converted_sql(self, sql: SqlSyntax, value: str, old: Field) -> str:
        if old.column_type == ColumnType("boolean"):
            return f"CAST({value} AS {self.column_type.sql(sql.dialect)})"
        return super().converted_sql(sql, value, old)

    def parse_sql(self, sql: SqlSyntax, text: str, *, standard: bool) -> str:
        return number_sql.exact(sql, self._standard_sql(sql, text, standard), 19, 0, self.column_type)


class FloatField(_Number):
    type = "float"
    roles = frozenset({"sum"})
    table_types = "FLOAT(64)?|DOUBLE"
    standard_kinds = frozenset({"integer", "float", "decimal"})
    form = "a finite number"
    _step = Decimal("0.01")

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        return frozenset({"integer", "fraction", "string"} if self.spec.loose else {"integer", "fraction"})

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        from eventgate.fields.number_text import floats

        return self._parsed(text, standard, floats)

    def canonical(self, values: "pa.Array") -> "pa.Array":
        from eventgate.fields.number_text import float_digits

        return float_digits(values)

    def can_compare_with(self, other: Field) -> bool:
        return isinstance(other, FloatField | IntegerField)

    def text_sql(self, sql: SqlSyntax, value: str) -> str:
        return f"REGEXP_REPLACE({sql.text(value)}, '[.]0$', '')"

    def parse_sql(self, sql: SqlSyntax, text: str, *, standard: bool) -> str:
        return number_sql.as_float(sql, self._standard_sql(sql, text, standard))


class DecimalField(_Number):
    type = "decimal"
    keys = _Number.keys | {"pattern", "scale", "digits", "numbers"}
    table_types = "(BIG)?NUMERIC|DECIMAL.*"
    standard_kinds = frozenset({"decimal"})
    converts_exactly = True

    @property
    def digits(self) -> int:
        """Digits in all. The default is the most that BigQuery's NUMERIC holds."""
        return self.spec.digits or min(38, 29 + self.scale)

    @cached_property
    def column_type(self) -> ColumnType:
        return ColumnType("decimal", self.scale, self.digits)

    @property
    def form(self) -> str:
        return (
            f"a number {'or its text ' if self._takes_numbers else 'as text '}with at most {self.scale} decimals "
            f"after {self.spec.decimal_separator!r} and {self.digits} digits"
        )

    def mistakes(self) -> Mistakes:
        if self.spec.scale is None:
            yield "scale", "is missing; give the number of decimals, such as scale: 2"
        if self.scale > self.digits:
            yield "scale", f"is more than the {self.digits} digits in all; lower it"
        yield from super().mistakes()

    @property
    def _takes_numbers(self) -> bool:
        return self.spec.numbers or self.spec.loose

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        return frozenset({"string", "integer", "fraction"} if self._takes_numbers else {"string"})

    @property
    def keeps_exponent(self) -> bool:
        return self.spec.loose and not self.spec.numbers

    @property
    def written_kinds(self) -> frozenset[str]:
        """An integer could be euros or cents, so it takes one only if it takes JSON numbers, and never a float."""
        return self.json_kinds & {"string", "integer"}

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        from eventgate.fields.number_text import decimals

        return self._parsed(text, standard, lambda plain: decimals(plain, self.digits, self.scale))

    def canonical(self, values: "pa.Array") -> "pa.Array":
        from eventgate.fields.number_text import decimal_digits

        return decimal_digits(self.before_spelling(values))

    def before_spelling(self, values: "pa.Array") -> "pa.Array":
        return values

    def shown(self, stored: Any) -> str:
        return format(self.amount(stored), "f")

    def text_sql(self, sql: SqlSyntax, value: str) -> str:
        return number_sql.decimal_text(sql, value, self.digits, self.scale)

    def canonical_sql(self, sql: SqlSyntax, value: str) -> str:
        text = self.text_sql(sql, value)
        return f"RTRIM(RTRIM({text}, '0'), '.')" if self.scale else text

    def parse_sql(self, sql: SqlSyntax, text: str, *, standard: bool) -> str:
        return number_sql.exact(sql, self._standard_sql(sql, text, standard), self.digits, self.scale, self.column_type)

    def json_value(self, text: str, *, standard: bool) -> Any:
        return f"{Decimal(text):.{self.scale}f}".replace(".", self.spec.decimal_separator) if standard else text


class MinorUnitsField(DecimalField):
    """A decimal that is stored as an integer."""

    type = "minor_units"
    table_types = f"{DecimalField.table_types}|{_INTEGER_TYPES}"
    in_minor_units = True

    @property
    def digits(self) -> int:
        return self.spec.digits or 18

    @cached_property
    def column_type(self) -> ColumnType:
        return ColumnType("integer", meaning=f"minor_units({self.scale})")

    def mistakes(self) -> Mistakes:
        if self.digits > 18:
            yield "digits", "a 64-bit integer holds 18 digits; lower it or use type decimal"
        yield from super().mistakes()

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        import pyarrow as pa

        return super().parse(text, standard=standard).view(pa.decimal128(self.digits, 0)).cast(pa.int64())

    def before_spelling(self, values: "pa.Array") -> "pa.Array":
        import pyarrow as pa

        return values.cast(pa.decimal128(38, 0)).view(pa.decimal128(38, self.scale))

    def amount(self, stored: Any) -> Any:
        return Decimal(f"{int(stored)}e-{self.scale}")

    def text_sql(self, sql: SqlSyntax, value: str) -> str:
        return number_sql.minor_units_text(sql, value, self.scale)
