"""What dbt is told of one field. dbt reads every text as a template, and a contract's text has to stay text."""

from decimal import Decimal
from typing import Any

from eventgate.checking.constraints import limits_of
from eventgate.fields import Field
from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax


def plain_text(text: str) -> str:
    return text.replace("{", '{{ "{" }}')


def description_of(field: Field) -> str:
    spec = field.spec
    place = f"The attribute `{spec.attribute}`" if spec.attribute else f"`{'.'.join(field.path)}`"
    said = [f"{place}, stored as {field.column_type}."]
    if field.may_be_null:
        said.append("It may be null.")
    if field.sensitive:  # its limits may be values
        said.append("It is sensitive, and null once erased.")
    else:
        limits = {
            "As sent, it matches": spec.pattern and f"`{spec.pattern}`",
            "At least": spec.min,
            "At most": spec.max,
        }
        said += [f"{words} {limit}." for words, limit in limits.items() if limit is not None]
    return " ".join([*said, *([f"Its owner is {spec.owner}."] if spec.owner else [])])


def tests_of(field: Field, version: int, syntax: SqlSyntax) -> dict[str, Any]:
    """By the name of dbt's test. They are for this version's rows, since another may have allowed more."""
    if field.sensitive:
        return {}
    tests: dict[str, Any] = {} if field.may_be_null else {"not_null": {}}
    if (choices := limits_of(field).get("one_of")) is not None:
        values = [_literal(value, field.column_type, syntax) for value in choices.to_pylist()]
        tests["accepted_values"] = {"arguments": {"values": values, "quote": False}}  # dbt's own quotes escape nothing
    return {name: keys | {"config": {"where": f"_contract_version = {version}"}} for name, keys in tests.items()}


def _literal(value: Any, type_: ColumnType, syntax: SqlSyntax) -> str:
    text = syntax.literal(format(value, "f") if isinstance(value, Decimal) else str(value))
    # A template has only one kind of line end.
    text = text.replace("\r", "' || chr(13) || '")
    return text if type_.kind == "string" else f"CAST({text} AS {type_.sql(syntax.dialect)})"
