"""What every field has, and the questions that its type answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from eventgate.fields.spec import FieldSpec, as_list
from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax

if TYPE_CHECKING:
    import pyarrow as pa

JsonKind = Literal["string", "integer", "fraction", "boolean", "array", "object"]
"""A `fraction` is a JSON number that is written with a point or an exponent."""
Role = Literal["key", "time", "sum"]
"""A `key` has exact, plain values: it can be an identity, a group of totals or the key of a lookup."""
Mistakes = Iterator[tuple[str, str]]
"""A key of the contract, and what is wrong with it."""

SCALAR_KEYS = frozenset({"one_of", "attribute", "trim"})


@dataclass(frozen=True, eq=False)
class Field(ABC):
    """A field of a record or of an array's objects, or the element of an array of plain values.

    A value has three spellings. It is *written* as the producer sends it (`1.234,50`), *standard* without the field's
    formats and separators (`1234.50`), and *canonical* in event ids and fingerprints (`1234.5`).
    """

    name: str
    column: str
    path: tuple[str, ...]
    """The first of its `places`. Empty for an attribute and for an element."""
    label: str
    """The column with its parents, as in reason codes: `items.price`."""
    spec: FieldSpec
    item: "Field | None" = None
    members: tuple["Field", ...] = ()
    other_paths: tuple[tuple[str, ...], ...] = ()

    type: ClassVar[str]
    """Its name in a contract."""
    keys: ClassVar[frozenset[str]]
    """The keys that apply to it, of those that do not apply to every type."""
    roles: ClassVar[frozenset[Role]] = frozenset()
    table_types: ClassVar[str]
    """A pattern for the SQL types, of either database, that hold such values in someone else's table."""
    is_text: ClassVar[bool] = False
    """The value is the text itself, so empty text is a value and no text is malformed."""
    is_document: ClassVar[bool] = False
    """The value is any JSON, kept as its text."""
    is_array: ClassVar[bool] = False
    in_minor_units: ClassVar[bool] = False
    """Its column holds 1250 for the amount 12.50."""
    converts_exactly: ClassVar[bool] = False
    """Any other such type reads its canonical text as the same value, or not at all."""

    @property
    def may_be_null(self) -> bool:
        return self.spec.nullable or not self.spec.required

    @property
    def scale(self) -> int:
        return self.spec.scale or 0

    @property
    def formats(self) -> list[str]:
        return as_list(self.spec.format) or ["iso"]

    @property
    def sensitive(self) -> bool:
        """Whether any part of the column has to be masked."""
        return any(field.spec.sensitive or field.spec.protect for field in self.walk())

    @property
    def protected(self) -> bool:
        """Whether any part of it is not stored as it was sent."""
        return any(field.spec.protect for field in self.walk())

    @property
    def is_scalar(self) -> bool:
        return not (self.is_array or self.is_document)

    @cached_property
    def places(self) -> tuple["Field", ...]:
        """The field once for each of its paths. A reader gives each a cell, and the first that has a value counts."""
        others = enumerate(self.other_paths, 1)
        return (self, *(replace(self, name=f"{self.name}\0{at}", path=path, other_paths=()) for at, path in others))

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in (self.item,) if self.item else self.members:
            yield from child.walk()

    # What the contract says

    @cached_property
    def column_type(self) -> ColumnType:
        return ColumnType(self.type)

    @property
    @abstractmethod
    def form(self) -> str:
        """What a rejection says was expected."""

    def mistakes(self) -> Mistakes:
        """Those that only this type can make."""
        return iter(())

    # Reading

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        """The kinds of JSON value that it takes."""
        return frozenset({"string"})

    @property
    def keeps_exponent(self) -> bool:
        """Whether it reads a JSON number such as `1e3` itself. Otherwise it is given `1000`."""
        return False

    @property
    def code_pattern(self) -> str | None:
        """For the strings that it does not take, though it reads the same text in CSV."""
        return None

    @property
    def standard_kinds(self) -> frozenset[str]:
        """The kinds of typed column, as in Parquet, whose values it takes in standard form."""
        return frozenset()

    @property
    def written_kinds(self) -> frozenset[str]:
        """The kinds of typed column whose values it takes as if they had been written in a payload."""
        return self.json_kinds & ({"string", "integer"} if self.spec.loose else {"string"})

    @property
    def canonical_as_sent(self) -> bool:
        """Whether a valid value has only one spelling, so that values can be told apart without parsing them."""
        return False

    def rereadings(self, other: "Field") -> Iterator[str]:
        """The keys by which this field and another of its type could take one record, and read two values in it."""
        # With a further path at the end, it only takes more.
        same_paths = all(one.path == two.path for one, two in zip(self.places, other.places, strict=False))
        if not same_paths or self.spec.attribute != other.spec.attribute:
            yield "attribute" if self.spec.attribute or other.spec.attribute else "path"
        if self.spec.case != other.spec.case:
            yield "case"

    def read(self, text: "pa.Array", *, standard: bool = False) -> "pa.Array":
        """Typed values, with null wherever the text is not in the field's form."""
        import pyarrow.compute as pc

        from eventgate.support.arrays import matches, null_unless

        spec = self.spec
        if spec.trim:
            text = pc.utf8_trim_whitespace(text)
        if spec.case:
            text = pc.utf8_upper(text) if spec.case == "upper" else pc.utf8_lower(text)
        # A typed source has no spelling for a pattern to judge.
        if spec.pattern and (self.is_text or not standard):
            text = null_unless(text, matches(text, spec.pattern))
        return self.parse(text, standard=standard)

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        """`read` without `trim`, `case` and `pattern`."""
        return text

    # Spelling

    def canonical(self, values: "pa.Array") -> "pa.Array":
        """One text for each value. Fingerprints are made of it and are stored, so it never changes."""
        return values.cast("string")

    def before_spelling(self, values: "pa.Array") -> "pa.Array":
        """`canonical`, or the booleans, integers or decimals that it spells, for the native reader to spell itself."""
        return self.canonical(values)

    def id_text(self, values: "pa.Array") -> "pa.Array":
        """Its part of an event id, which is stored too."""
        return self.canonical(values)

    def id_order_sql(self, sql: SqlSyntax, text: str) -> str:
        """From `id_text` to something that sorts as the values do."""
        return text

    def standard_text(self, canonical: str) -> str:
        return canonical

    def amount(self, stored: Any) -> Any:
        """What a stored value, or a sum of them, stands for."""
        return stored

    def shown(self, stored: Any) -> str:
        """A stored value, for a person."""
        return stored if isinstance(stored, str) else json.dumps(stored)

    def can_compare_with(self, other: "Field") -> bool:
        """Whether the other's values can be read as this field's, to reconcile them."""
        return self.column_type == other.column_type or (self.converts_exactly and other.converts_exactly)

    # SQL for migrations. Values go by way of their text, since a cast between numbers rounds.

    def text_sql(self, sql: SqlSyntax, value: str) -> str:
        """A stored value in standard form."""
        return sql.text(value)

    def canonical_sql(self, sql: SqlSyntax, value: str) -> str:
        return self.text_sql(sql, value)

    def converted_sql(self, sql: SqlSyntax, value: str, old: "Field") -> str:
        """A value that was stored as `old`, in this type. Null if this type cannot hold it exactly."""
        text, written = old.text_sql(sql, value), old.is_text or old.is_document
        return self.parse_sql(sql, f"TRIM({text})" if written and self.spec.trim else text, standard=not written)

    def parse_sql(self, sql: SqlSyntax, text: str, *, standard: bool) -> str:
        """Null where the text is not in the field's form."""
        return sql.null(self.column_type)

    # Made-up values

    def samples(self, numbers: Sequence[int], *, serial: bool) -> Iterator[list[Any]]:
        """Ways to make a JSON value from each number, the plainest first. `serial` ones differ as far as they can."""
        return iter(())

    def json_value(self, text: str, *, standard: bool) -> Any:
        """The JSON value that a producer would send for this text."""
        return text


def places_of(fields: Iterable[Field]) -> list[Field]:
    """Those in the payload."""
    return [place for field in fields if field.path for place in field.places]
