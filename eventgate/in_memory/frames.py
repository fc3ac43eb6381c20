"""A data frame of any library as an Arrow table. None of those libraries is imported here."""

import sys
from typing import Any

import pyarrow as pa

from eventgate.support.errors import InvalidInput


def table_of(given: Any) -> pa.Table | None:
    """None if it is no data frame."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.DataFrame):
        table = _from_pandas(given)
    elif hasattr(given, "__arrow_c_stream__") or hasattr(given, "__arrow_c_array__"):
        try:
            table = pa.table(given)
        except pa.ArrowInvalid as error:
            raise TypeError(f"this {type(given).__name__} has no named columns; give a list of its values") from error
    else:
        return None
    schema = pa.schema(pa.struct(map(_without_views, table.schema)))
    return table if schema == table.schema else table.cast(schema)


def _from_pandas(frame: Any) -> pa.Table:
    try:
        # An index without a name only numbers the rows.
        return pa.Table.from_pandas(frame, preserve_index=all(name is not None for name in frame.index.names))
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        # Arrow's own message quotes the value, and then names the column.
        cause = error.args[-1] if len(error.args) > 1 else "it has a repeated name, or values that Arrow cannot hold"
        raise InvalidInput(
            f"the data frame: {cause}; give each column one type and its own name, "
            'or pass frame.astype(object).where(frame.notna(), None).to_dict("records") to judge each value alone'
        ) from None


def _without_views(field: pa.Field) -> pa.Field:
    """Polars gives text as views, which few of Arrow's functions take."""
    type_ = field.type
    if pa.types.is_string_view(type_) or pa.types.is_binary_view(type_):
        return field.with_type(pa.large_string() if pa.types.is_string_view(type_) else pa.large_binary())
    if pa.types.is_dictionary(type_):
        values = _without_views(pa.field("", type_.value_type)).type
        return field.with_type(pa.dictionary(type_.index_type, values, type_.ordered))
    if pa.types.is_struct(type_):
        return field.with_type(pa.struct(map(_without_views, type_)))
    if pa.types.is_list(type_) or pa.types.is_large_list(type_) or pa.types.is_fixed_size_list(type_):
        item = _without_views(type_.value_field)
        return field if item == type_.value_field else field.with_type(pa.large_list(item))
    return field
