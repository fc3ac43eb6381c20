"""Text, and true or false."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from eventgate.fields.base import SCALAR_KEYS, Field, JsonKind
from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax

if TYPE_CHECKING:
    import pyarrow as pa

_TRUTHS = {text: text.lower() == "true" for text in ("true", "True", "TRUE", "false", "False", "FALSE")}
_LOOSE_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
# A pattern of visible ASCII, without `.`, `[^`, `[:` or an escape that could stand for a space.
_WITHOUT_SPACES = re.compile(r"(?:(?![.\\]|\[[\^:])[!-~]|\\[dw!-/:-@\[-`{-~])+")


class StringField(Field):
    type = "string"
    keys = SCALAR_KEYS | {"pattern", "max_length", "case", "loose"}
    roles = frozenset({"key"})
    table_types = "STRING|VARCHAR"
    is_text = converts_exactly = True

    @property
    def form(self) -> str:
        return "a string or a whole number" if self.spec.loose else "a string"

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        return frozenset({"string", "integer"} if self.spec.loose else {"string"})

    @property
    def canonical_as_sent(self) -> bool:
        return not (self.spec.trim or self.spec.case)

    def rereadings(self, other: Field) -> Iterator[str]:
        yield from super().rereadings(other)
        if self.spec.trim != other.spec.trim:
            untrimmed = other.spec if self.spec.trim else self.spec
            listed = untrimmed.one_of and all(str(value) == str(value).strip() for value in untrimmed.one_of)
            if not (listed or _WITHOUT_SPACES.fullmatch(untrimmed.pattern or "")):
                yield "trim"

    def text_sql(self, sql: SqlSyntax, value: str) -> str:
        return value

    def converted_sql(self, sql: SqlSyntax, value: str, old: Field) -> str:
        return old.text_sql(sql, value)

    def samples(self, numbers: Sequence[int], *, serial: bool) -> Iterator[list[Any]]:
        yield [f"{self.column[:1]}{number:08d}" for number in numbers]
        yield [str(number) for number in numbers]


class BooleanField(Field):
    type = "boolean"
    keys = SCALAR_KEYS | {"loose"}
    roles = frozenset({"key"})
    table_types = "BOOL(EAN)?"
    standard_kinds = frozenset({"boolean"})

    @property
    def form(self) -> str:
        return "true or false, t or f, yes or no, y or n, 1 or 0" if self.spec.loose else "true or false"

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        return frozenset({"boolean", "string", "integer"} if self.spec.loose else {"boolean"})

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        import pyarrow as pa
        import pyarrow.compute as pc

        truths, text = (_LOOSE_TRUTHS, pc.ascii_lower(text)) if self.spec.loose else (_TRUTHS, text)
        return pa.array(truths.values()).take(pc.index_in(text, pa.array(list(truths))))

    def before_spelling(self, values: "pa.Array") -> "pa.Array":
        return values

    def converted_sql(self, sql: SqlSyntax, value: str, old: Field) -> str:
        if old.column_type == ColumnType("integer"):
            return f"CASE {value} WHEN 1 THEN TRUE WHEN 0 THEN FALSE END"
        return super().converted_sql(sql, value, old)

    def parse_sql(self, sql: SqlSyntax, text: str, *, standard: bool) -> str:
        truths, text = (_LOOSE_TRUTHS, f"LOWER({text})") if self.spec.loose else (_TRUTHS, text)
        true = ", ".join(repr(one) for one, value in truths.items() if value)
        return f"CASE WHEN {text} IN ({', '.join(map(repr, truths))}) THEN {text} IN ({true}) END"

    def samples(self, numbers: Sequence[int], *, serial: bool) -> Iterator[list[Any]]:
        yield [number % 2 == 0 for number in numbers]

    def json_value(self, text: str, *, standard: bool) -> Any:
        return _LOOSE_TRUTHS.get(text.lower(), False)
