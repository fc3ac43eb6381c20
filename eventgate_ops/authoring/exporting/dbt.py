"""A dbt source over a store, and a staging model for each of its tables. It reads no store and needs no secret."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import yaml

from eventgate.contract import Contract
from eventgate.contract.names import own_name, safe_letters
from eventgate.fields import Field
from eventgate.judging.tables import ACCEPTED, FLAG, TIME
from eventgate.support.column_types import ColumnType
from eventgate.support.durations import parse_duration
from eventgate.support.errors import InvalidInput
from eventgate.support.sql import SqlSyntax
from eventgate_ops.authoring.exporting.dbt_columns import description_of, plain_text, tests_of

SETTLED = "settled_events"
_OWN_COLUMNS = {
    "_event_id": "Names the event. No two rows share it.",
    "_record_id": "The record that stands for the event.",
    "_received_at": "When that record was received. A replay keeps it, so it is no cursor for an incremental model.",
    "_judged_at": "When it was accepted.",
    "_contract_version": "The version of the contract that accepted it.",
    "_warnings": "The rules with `severity: warn` that it breaks.",
    "_disputed": "Another record of this event is an open rejection.",
    "_settled_at": "The settling that last changed this row.",
    "_stale": "A later update of this entity is an open rejection.",
}
_OWN_TYPES = {**ACCEPTED.columns, "_disputed": FLAG, "_stale": FLAG, "_settled_at": TIME}


@dataclass(frozen=True)
class _Table:
    name: str
    description: str
    fields: tuple[Field, ...]
    own: tuple[str, ...] = ()
    """The gate's columns that only this table has."""
    tested: tuple[Field, ...] = ()


def dbt_files(contract: Contract, address: str, table: str | None = None) -> dict[str, str]:
    """By file name. On BigQuery `table` defaults to the settled one, since each test of `events` reads all history."""
    syntax = SqlSyntax("bigquery" if address.startswith("bq://") else "duckdb")
    table = table or syntax.pick("events", SETTLED)
    name, tables = safe_letters(contract.name).lower(), list(_tables(contract, table))
    described = [_described(contract, one, syntax, name) for one in tables]
    described[0]["config"] = _freshness(contract, table)
    source = {
        "name": name,
        "description": plain_text(
            contract.spec.description or f"The events that the contract {contract.name} accepts."
        ),
        **{key: plain_text(value) for key, value in _place(address).items()},
        "quoting": dict.fromkeys(("database", "schema", "identifier"), True),
        "config": {"meta": {"owner": plain_text(contract.spec.owner or ""), "contract_version": contract.version}},
        "tables": described,
    }
    models = {f"stg_{name}__{'events' if one.name == table else one.name.lower()}": one for one in tables}
    listed = [{"name": model, "description": plain_text(one.description)} for model, one in models.items()]
    properties = yaml.safe_dump(
        {"version": 2, "sources": [source], "models": listed}, sort_keys=False, width=120, allow_unicode=True
    )
    return {f"_{name}__sources.yml": properties} | {
        f"{model}.sql": _select(name, one, syntax) for model, one in models.items()
    }


def _place(address: str) -> dict[str, str]:
    if not address.startswith("bq://"):
        return {"database": PurePath(address).stem, "schema": "main"}
    if not (match := re.fullmatch(r"bq://((?:[\w.-]+:)?[\w-]+)\.(\w+)", address, re.ASCII)):
        raise InvalidInput(f"{address} is not a store; write bq://project.dataset")
    return {"database": match[1], "schema": match[2]}


def _tables(contract: Contract, main: str) -> Iterator[_Table]:
    stored, settled = contract.stored, main == SETTLED
    about = "One row for each accepted event" + (", as of the last `eventgate settle`." if settled else ".")
    yield _Table(main, about, stored.fields, ("_settled_at",) * settled, stored.common)
    for case in stored.cases:
        about = case.spec.description or f"The accepted events of the type {case.value}."
        yield _Table(case.view, about, (*stored.common, *case.fields), tested=() if settled else case.fields)
    if contract.spec.entity:
        yield _Table(
            "latest", "The last accepted update of each entity that is not deleted.", stored.fields, ("_stale",)
        )


def _own_columns(table: _Table) -> Iterator[tuple[str, str]]:
    """Each as it is named in this table, and as it is by default."""
    taken = {field.column.lower() for field in table.fields}
    for name in _OWN_COLUMNS:
        if name in table.own or name not in ("_settled_at", "_stale"):
            yield own_name(name, taken), name


def _described(contract: Contract, table: _Table, syntax: SqlSyntax, source: str) -> dict[str, Any]:
    def column(name: str, description: str, type_: ColumnType, tests: dict[str, Any], **more: Any) -> dict[str, Any]:
        named = [{test: {"name": f"{source}__{table.name}__{name}__{test}", **keys}} for test, keys in tests.items()]
        found = {"name": name, "description": plain_text(description), "data_type": type_.sql(syntax.dialect)}
        return found | {"quote": True} | more | ({"data_tests": named} if named else {})

    columns = [
        column(
            field.column,
            description_of(field),
            field.column_type,
            tests_of(field, contract.version, syntax) if field in table.tested else {},
            **({"config": {"meta": {"sensitive": True}}} if field.sensitive else {}),
        )
        for field in table.fields
    ]
    of_id: dict[str, Any] = {"unique": {}, "not_null": {}} if table.name in ("events", SETTLED) else {}
    columns += [
        column(name, _OWN_COLUMNS[usual], _OWN_TYPES[usual], of_id if usual == "_event_id" else {})
        for name, usual in _own_columns(table)
    ]
    return {"name": table.name, "description": plain_text(table.description), "columns": columns}


def _freshness(contract: Contract, table: str) -> dict[str, Any]:
    """The settled table is behind by a schedule that the contract does not know, so there it only warns."""
    within = contract.spec.expect.fresh_within if contract.spec.expect else None
    minutes = math.ceil(parse_duration(within or "1d").total_seconds() / 60)
    level = "error_after" if within and table != SETTLED else "warn_after"
    return {"loaded_at_field": "_received_at", "freshness": {level: {"count": minutes, "period": "minute"}}}


def _select(source: str, table: _Table, syntax: SqlSyntax) -> str:
    columns = [*(field.column for field in table.fields), *(name for name, _ in _own_columns(table))]
    listed = ",\n".join(f"    {syntax.quote(name)}" for name in columns)
    return f"select\n{listed}\nfrom {{{{ source('{source}', '{table.name}') }}}}\n"
