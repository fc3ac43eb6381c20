"""The drift of a table or a whole dataset, from declared names and types alone. No row is read."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.fields.numbers import IntegerField
from eventgate.fields.plain import StringField
from eventgate.judging.tables import ACCEPTED
from eventgate.store import open_store
from eventgate.store.questions.schema import Tables
from eventgate.support.errors import InvalidInput
from eventgate_ops.schema.consumers import Consumers
from eventgate_ops.schema.findings import ATTENTION, INFO, Finding, finding, new_column, summary


def is_table(source: str) -> bool:
    return source.startswith("bq://") and source.rpartition(":")[2].count(".") == 2


def is_database(source: str) -> bool:
    return source.startswith("bq://") or source.endswith(".duckdb")


def declared_tables(source: str) -> Tables:
    """Of a BigQuery table or dataset, or a DuckDB file. This is what a baseline holds."""
    if is_table(source):
        from eventgate.cloud.bigquery_tables import table_types

        types = table_types(source)
        return {} if types is None else {source.rpartition(".")[2]: types}
    return open_store(source).schema.declared()


def save_baseline(tables: Tables, path: str) -> None:
    try:
        Path(path).write_text(json.dumps(tables, indent=2, sort_keys=True) + "\n", "utf-8")
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}; give a file that can be written") from error


def load_baseline(path: str) -> Tables:
    try:
        return msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=Tables)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        why = getattr(error, "strerror", None) or "not a baseline"
        raise InvalidInput(f"{path}: {why}; write one with --save-baseline") from error


def table_drift(contract: Contract, source: str, baseline: Tables | None = None) -> dict[str, Any]:
    """Without a baseline: a table against the contract, a store against its own definition, and in any other dataset
    the table that has the contract's name."""
    tables, consumers = declared_tables(source), Consumers(contract)
    single = source.rpartition(".")[2] if is_table(source) else None
    if baseline is not None:
        expected = {name: types for name, types in baseline.items() if single in (None, name)}
        findings = list(_between(expected, tables, consumers))
    elif not single and "store_head" in tables:
        findings = list(_between(*open_store(source).schema.expected_and_found(), consumers))
    else:
        name = single or next((name for name in tables if _same_name(name, contract.name)), contract.name)
        findings = list(_between({name: tables.get(name, {})}, tables, consumers))
        if name in tables:
            findings += [one | {"table": name} for one in _of_table(contract, tables[name], consumers)]
    facts = {"contract": contract.name, "contractVersion": contract.version}
    return summary(findings, **facts, source=source, recordsRead=0, sampled=False)


def _same_name(table: str, contract: str) -> bool:
    return table.lower().replace("-", "_") == contract.lower().replace("-", "_")


def _between(baseline: Tables, tables: Tables, consumers: Consumers) -> Iterator[Finding]:
    for table in tables.keys() - baseline.keys():
        yield finding(INFO, "new-table", "is not in the baseline", table=table)
    for table, expected in baseline.items():
        if table not in tables:
            yield finding(ATTENTION, "removed-table", "is not there", table=table, **consumers.of_table(table))
            continue
        for name in expected.keys() | tables[table].keys():
            was, now = expected.get(name), tables[table].get(name)
            facts = {"table": table, "field": name, "storedType": was, "arrivingType": now}
            if was is None:
                yield finding(INFO, "new-column", "is not in the baseline", **facts)
            elif was != now:
                change, message = ("changed-type", "has another type") if now else ("removed-column", "is not there")
                yield finding(ATTENTION, change, message, **facts, **consumers.of_table(table, name))


def _of_table(contract: Contract, types: dict[str, str], consumers: Consumers) -> Iterator[Finding]:
    """The table may use the contract's field names, paths or column names."""
    contract = contract.stored if "_event_id" in types else contract  # a copy of `events` has no dropped field
    left = {name.lower(): name for name in types if name not in (*ACCEPTED.columns, "_disputed")}
    every = dict(left)  # several fields may read one column
    plain = {field: own for case in contract.cases for own, field in zip(case.fields, case.qualified, strict=True)}

    def compare(field: Field, top: Field, parent: str) -> Iterator[Finding]:
        names = (*(".".join(place.path) for place in field.places), plain.get(field, field).name, field.column)
        spellings = [(parent + name).lower() for name in names]
        name = next((every[key] for key in spellings if key in every), None)
        for key in (*spellings[: len(field.places)], (name or "").lower()):
            left.pop(key, None)
        facts = {"field": field.name if field is top else field.label, "storedType": str(field.column_type)}
        if field.is_document:  # a record's members are all part of it
            for key in [key for key in every if key.startswith(tuple(f"{one}." for one in spellings))]:
                name = left.pop(key, every[key])
        if name is None:
            if field.path:
                yield finding(ATTENTION, "removed-column", "is not there", **facts, **consumers.of_field(field, top))
        elif not _takes(field, types[name]):
            facts |= consumers.of_field(field, top)
            yield finding(ATTENTION, "changed-type", "has another type", arrivingType=types[name], **facts)
        elif types[name] == "ARRAY<STRUCT>":
            for member in field.members:
                yield from compare(member, top, f"{name}.")

    for field in contract.fields:
        yield from compare(field, field, "")
    yield from (new_column(contract, name, types[name]) for name in left.values())


def _takes(field: Field, type_: str) -> bool:
    """Text stands for another type only where the contract says how that is spelled."""
    spec = field.spec
    if field.item and (element := re.fullmatch(r"ARRAY<(.*)>|(.*)\[\]", type_)):
        return _takes(field.item, element[1] or element[2])
    spelled = spec.format or spec.pattern or spec.thousands_separator or spec.decimal_separator != "."
    forms = [field.table_types]
    forms += [StringField.table_types] if spelled else []
    forms += [IntegerField.table_types] if "integer" in field.written_kinds else []
    forms += ["DATETIME"] if spec.timezone else []
    return any(re.fullmatch(form, type_, re.DOTALL) for form in forms)
