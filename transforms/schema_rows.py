"""Rows with a Beam schema that Beam's own sinks take as they are.

`WriteToParquet` refuses logical types, so times and decimals are text. `WriteToBigQuery` writes JSON, so a row
is a dict as well.
"""

import base64
import keyword
from collections.abc import Callable, Iterable
from typing import Any, Optional

import pyarrow as pa
from apache_beam import coders
from apache_beam.typehints.row_type import GeneratedClassRowTypeConstraint

_PLAIN = {pa.string(): str, pa.binary(): bytes, pa.int64(): int, pa.float64(): float, pa.bool_(): bool}


class SchemaRow(dict[str, Any]):
    """Its fields are attributes, and also keys. Under a key, bytes are in Base64, as BigQuery reads them."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(
            {
                name: base64.b64encode(value).decode() if type(value) is bytes else value
                for name, value in fields.items()
            }
        )
        self.__dict__.update(fields)
        if "items" in fields:
            self.__dict__["items"] = _Items(fields["items"], dict.items(self))

    def _asdict(self) -> dict[str, Any]:
        return {name: list(value) if type(value) is _Items else value for name, value in self.__dict__.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return SchemaRow, (self._asdict(),)


class _Items(list[Any]):
    """An array named `items`, as in many an order. It hides the method that `json` calls, and so stands in for it."""

    def __init__(self, values: Iterable[Any], of_row: Iterable[tuple[str, Any]]) -> None:
        super().__init__(values)
        self._of_row = of_row

    def __call__(self) -> Iterable[tuple[str, Any]]:
        return self._of_row

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _SchemaRowType(GeneratedClassRowTypeConstraint):
    """A schema without Beam's row coder, which would make plain tuples of the rows in `WriteToBigQuery`'s shuffle."""

    def type_check(self, instance: Any) -> bool:
        return isinstance(instance, SchemaRow)


coders.registry.register_coder(_SchemaRowType, coders.FastPrimitivesCoder)


def row_fields(columns: Iterable[pa.Field]) -> pa.StructType:
    """The same columns, with `_` after a name that cannot be an attribute."""
    given, renamed = list(columns), []
    taken = {column.name.lower() for column in given}
    for column in given:
        name, type_ = column.name, column.type
        if keyword.iskeyword(name) or name == "_asdict" or (name == "items" and not pa.types.is_list(type_)):
            while name.lower() in taken:
                name += "_"
        if pa.types.is_list(type_) and pa.types.is_struct(type_.value_type):
            type_ = pa.list_(row_fields(type_.value_type))
        renamed.append((name, type_))
    return pa.struct(renamed)


def row_type(fields: pa.StructType) -> Any:
    return _SchemaRowType([(field.name, _hint(field.type)) for field in fields])


def _hint(type_: pa.DataType) -> Any:
    if pa.types.is_list(type_):
        item = type_.value_type
        return list[row_type(item).user_type if pa.types.is_struct(item) else _PLAIN.get(item, str)]  # type: ignore[misc]
    return Optional[_PLAIN.get(type_, str)]  # noqa: UP045 (Beam's schemas go by this spelling)


def converter(type_: pa.DataType) -> Callable[[Any], Any]:
    """From Arrow's Python value of this type to a row's. An object's members go by their order."""
    if pa.types.is_struct(type_):
        members = [(field.name, converter(field.type)) for field in type_]
        return lambda row: SchemaRow(
            {name: convert(value) for (name, convert), value in zip(members, row.values(), strict=True)}
        )
    if pa.types.is_list(type_):
        item = converter(type_.value_type)
        return lambda values: [item(value) for value in values or ()]  # BigQuery refuses a null array
    if pa.types.is_timestamp(type_):
        return lambda time: time and time.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if pa.types.is_date(type_):
        return lambda day: day and day.isoformat()
    if pa.types.is_decimal(type_):
        return lambda number: None if number is None else format(number, "f")
    return lambda value: value
