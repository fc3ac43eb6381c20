"""The one query that measures a migration: which stored values survive it, and which resends stop matching."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.store.catalog import Catalog
from eventgate.store.conversions import converted, lost, member_of, namesake, present, same_shape
from eventgate.store.database import Database, Query
from eventgate.store.questions.parts import Questions
from eventgate.store.views import held_sql, of_case_sql
from eventgate.support.secret import SEALED_TEXT
from eventgate.support.sql import SqlSyntax

_VALUE_BYTES = 8


class Values(NamedTuple):
    """Of one column's stored values, how many the new contract can show, and how many it cannot."""

    preserved: int | None = None
    lost: int | None = None


class Impact(NamedTuple):
    """The counts are None if they were not measured."""

    estimated_bytes: int
    values: dict[Field, Values]
    """For each field that is read or shown in another way, or that is dropped."""
    events: int | None = None
    resends_unmatched: int | None = None


class Migrations(Questions):
    def impact(self, catalog: Catalog, new: Contract, *, max_bytes: int | None) -> Impact:
        """Measures nothing if that would read more than `max_bytes`."""
        database, new = self._database, new.stored
        fields = [field for field in new.fields if _differs(catalog, field)]
        fields += [field for field in catalog.contract.stored.fields if not namesake(new.fields, field)]
        sql = _impact_sql(database, catalog, new, fields)
        # DuckDB has no dry run, and BigQuery's leaves out rows that were just streamed. Counting rows is free on both.
        cells = database.count("SELECT COUNT(*) AS stored FROM {accepted}")
        cells *= 2 + sum(len(catalog.holders(field)) for field in fields)
        estimate = max(cells * _VALUE_BYTES, database.estimate(Query(sql)) or 0)
        if max_bytes is not None and estimate > max_bytes:
            return Impact(estimate, dict.fromkeys(fields, Values()))
        (row,) = database.rows(sql)
        values = {
            field: Values(row[f"values_{number}"] - row[f"lost_{number}"], row[f"lost_{number}"])
            for number, field in enumerate(fields)
        }
        return Impact(estimate, values, row["events"], row["unmatched"])


def _impact_sql(database: Database, catalog: Catalog, new: Contract, fields: list[Field]) -> str:
    """One row: `events`, `unmatched`, and for the Nth of `fields`, `values_N` and `lost_N`.

    Each stored row is measured by the version that stored it, which need not be the active one.
    """
    syntax = database.syntax
    versions = {version.contract.version: version for version in catalog.versions}.values()
    flags: dict[str, dict[int, str]] = {"unmatched": {}}
    flags |= {f"{kind}_{number}": {} for number in range(len(fields)) for kind in ("values", "lost")}
    for version in versions:
        old = version.contract.stored
        values = {field: held_sql(catalog, version.holder(field), syntax) for field in old.fields}
        for number, field in enumerate(fields):
            if held := namesake(old.fields, field):
                flags[f"values_{number}"][old.version] = present(syntax, values[held], held)
                if field in new.fields:
                    flags[f"lost_{number}"][old.version] = lost(syntax, values[held], held, field)
        flags["unmatched"][old.version] = _unmatched(catalog, syntax, old, values, new)
    selected = [f"{_by_version(cases)} AS {name}" for name, cases in flags.items()]
    counted = [f"COUNT(CASE WHEN {name} THEN 1 END) AS {name}" for name in flags]
    once = "QUALIFY ROW_NUMBER() OVER (PARTITION BY a._record_id ORDER BY a._judged_at) = 1"
    once = once if database.capabilities.may_overlap else ""
    return f"""
SELECT COUNT(*) AS events, {", ".join(counted)} FROM (
  SELECT {", ".join(selected)} FROM {{accepted}} AS a
  WHERE a._record_id IN (SELECT record_id FROM {{records}} WHERE state = 'accepted') {once})"""


def _differs(catalog: Catalog, field: Field) -> bool:
    """Whether the field's stored values will be read or shown in another way than now."""
    shown = namesake(catalog.contract.stored.fields, field)
    retyped = any(held.field.column_type != field.column_type for held in catalog.holders(field))
    return retyped or bool(shown and shown.spec != field.spec)


def _by_version(cases: dict[int, str]) -> str:
    whens = " ".join(f"WHEN a._contract_version = {version} THEN {sql}" for version, sql in cases.items())
    return f"CASE {whens} END" if cases else "FALSE"


def _unmatched(catalog: Catalog, syntax: SqlSyntax, old: Contract, values: dict[Field, str], new: Contract) -> str:
    """Whether a row that `old` stored mismatches the form of `new` that a resend of it would get."""

    def mismatches(was: Contract, now: Contract) -> str:
        held = {plain: values[field] for plain, field in zip(was.fields, old.fields_of(was), strict=True)}
        return " OR ".join(["FALSE", *_mismatches(syntax, held, now.fields)])

    def by_new_case(was: Contract) -> str:
        by = new.by and namesake(old.common, new.by)
        if not by or not by.is_text:
            return "TRUE" if new.by else mismatches(was, new)
        cases = [case for case in new.cases if not was.case or by is not old.by or case.value == was.case.value]
        whens = [(f"{values[by]} = {syntax.literal(case.value)}", new.forms[case.name]) for case in cases]
        return _first([(test, mismatches(was, now)) for test, now in whens], mismatches(was, new.forms[None]))

    whens = [(of_case_sql(catalog, case.name, syntax), by_new_case(old.forms[case.name])) for case in old.cases]
    return _first(whens, by_new_case(old.forms[None]))


def _first(whens: list[tuple[str, str]], otherwise: str) -> str:
    cases = " ".join(f"WHEN {test} THEN {value}" for test, value in whens)
    return f"CASE {cases} ELSE {otherwise} END" if whens else otherwise


def _mismatches(syntax: SqlSyntax, values: dict[Field, str], new: tuple[Field, ...]) -> Iterator[str]:
    """Conditions under which the same record, sent again, would not have its stored fingerprint.

    A fingerprint is made of the name and the canonical text of each compared column that is not null.
    """
    for old, value in values.items():
        field = namesake(new, old)
        compared = field is not None and field.spec.compare
        if old.spec.compare != compared or (field and compared and field.column != old.column):
            yield present(syntax, value, old)
        elif field and compared and old.spec != field.spec:
            yield _respelled(syntax, value, old, field)
    for field in new:
        if not namesake(tuple(values), field):
            if field.spec.required:
                yield "TRUE"
            elif field.spec.compare and field.path:
                yield from (_was_kept(syntax, key) for key in {field.name, field.path[-1], ".".join(field.path)})


def _was_kept(syntax: SqlSyntax, key: str) -> str:
    """The record had a value under this key, which was unknown then and so is not in its fingerprint.

    What is sealed may have one.
    """
    pair = json.dumps(key.lower(), ensure_ascii=False) + ":"
    found = f"STRPOS(REPLACE(LOWER(a._extra), {syntax.literal(pair + 'null')}, ''), {syntax.literal(pair)}) > 0"
    return f"({found} OR STARTS_WITH(a._extra, {syntax.literal(SEALED_TEXT)}))"


def _respelled(syntax: SqlSyntax, value: str, old: Field, new: Field) -> str:
    if not same_shape(old, new):
        return present(syntax, value, old)
    if old.is_array:

        def element_respelled(inner: SqlSyntax, element: str) -> str:
            if old.item and new.item:
                return _respelled(inner, element, old.item, new.item)
            members = {member: member_of(inner, element, member) for member in old.members}
            return " OR ".join(["FALSE", *_mismatches(inner, members, new.members)])

        return syntax.some(value, element_respelled)
    shown = converted(syntax, value, old, new)
    if new.is_text:
        shown = f"TRIM({shown})" if new.spec.trim else shown
        shown = f"{new.spec.case.upper()}({shown})" if new.spec.case else shown
    return f"({old.canonical_sql(syntax, value)}) IS DISTINCT FROM ({new.canonical_sql(syntax, shown)})"
