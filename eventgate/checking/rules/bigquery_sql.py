"""A contract's rules as BigQuery SQL that adds `mdmErrors` and `mdmDeleted` to each row."""

import re
from typing import NamedTuple

from eventgate.checking.rules.compiled import conditions_of
from eventgate.checking.rules.compiler import ROW
from eventgate.checking.rules.lookups import keys_of
from eventgate.checking.rules.references import Reference, reference_of
from eventgate.checking.rules.terms import text
from eventgate.contract.model import Contract
from eventgate.contract.reasons import Fault, catalogue
from eventgate.contract.spec import RuleSpec
from eventgate.support.column_types import quote
from eventgate.support.errors import InvalidInput

_MAX_QUERY = 1_000_000  # BigQuery takes 1,024K characters
_ERRORS = "ARRAY<STRUCT<mdmStage STRING, mdmErrorMsg STRING, mdmActive BOOL>>"
_DELETED = "EXISTS(SELECT 1 FROM UNNEST(mdmErrors) AS problem WHERE problem.mdmActive)"


class _KeyArray(NamedTuple):
    """A lookup table's keys as one value. BigQuery refuses most correlated subqueries that read a table themselves."""

    name: str
    type: str
    sql: str


def query(contract: Contract, table: str) -> str:
    """A query that gives each row of the table, with the two columns added."""
    source = f"{_name(table, '--table')} AS {ROW}"
    arrays = _key_arrays(
        contract, [rule for rule in _table_rules(contract) if reference_of(contract, rule).top.is_array]
    )
    if arrays:
        source += f"\n  CROSS JOIN (SELECT {', '.join(f'{each.sql} AS {each.name}' for each in arrays.values())})"
    return _within_limit(
        f"{_heading(contract)}SELECT *, {_DELETED} AS mdmDeleted\n"
        f"FROM (\n  SELECT {ROW}.*, {_errors(contract, arrays)} AS mdmErrors\n  FROM {source}\n)"
    )


def function(contract: Contract, name: str, table: str) -> str:
    """SQL that stores a function from a row to the two columns. Its signature outlives changes of rule."""
    stored, arrays = _name(name, "--function"), _key_arrays(contract, _table_rules(contract))
    heading = f"{_heading(contract)}-- Use: SELECT t.*, {stored}(t).* FROM {_name(table, '--table')} AS t\n"
    create = f"CREATE OR REPLACE FUNCTION {stored}(source_row ANY TYPE) AS"
    body = (
        f"((\n  SELECT STRUCT(mdmErrors AS mdmErrors, {_DELETED} AS mdmDeleted)\n"
        f"  FROM (SELECT {_errors(contract, arrays)} AS mdmErrors FROM UNNEST([source_row]) AS {ROW})\n))"
    )
    if not arrays:
        return _within_limit(f"{heading}{create} {body}")
    # The whole body is a correlated subquery, so it goes in a second function, to which the first passes the keys.
    inner = _name(f"{name}_with_keys", "--function")
    arguments = ", ".join(f"{each.name} ARRAY<{each.type}>" for each in arrays.values())
    return _within_limit(
        f"{heading}CREATE OR REPLACE FUNCTION {inner}(source_row ANY TYPE, {arguments}) AS {body};\n"
        f"{create} (\n  {inner}(source_row, {', '.join(each.sql for each in arrays.values())})\n)"
    )


def _table_rules(contract: Contract) -> list[RuleSpec]:
    lookups = contract.spec.lookups
    return [
        rule
        for rule in contract.spec.rules
        if rule.must_exist_in and lookups[reference_of(contract, rule).lookup].table
    ]


def _key_arrays(contract: Contract, rules: list[RuleSpec]) -> dict[str, _KeyArray]:
    """By rule."""
    references = {rule.name: reference_of(contract, rule) for rule in rules}
    return {
        rule: _KeyArray(f"mdmKeys{index}", _key_type(reference), f"ARRAY({_table_keys(contract, reference)})")
        for index, (rule, reference) in enumerate(references.items())
    }


def _heading(contract: Contract) -> str:
    left_out = "-- The rules of its cases are left out: --case adds those of one.\n"
    has_more = any(case.rules for case in contract.cases)
    return f"-- The rules of {contract.name}, version {contract.version}.\n{left_out * has_more}"


def _name(name: str, option: str) -> str:
    if not re.fullmatch(r"(?:[a-z0-9.-]+:)?[\w-]+(\.[\w-]+){0,2}", name, re.ASCII):
        raise InvalidInput(f"{option}: {name!r} is not a BigQuery name; write project.dataset.name")
    return f"`{name}`"


def _within_limit(sql: str) -> str:
    if len(sql) > _MAX_QUERY:
        raise InvalidInput("the SQL is longer than BigQuery takes; load each large lookup file into a `table`")
    return sql


def _errors(contract: Contract, arrays: dict[str, _KeyArray]) -> str:
    def entry(kind: str, rule: RuleSpec, active: bool) -> str:
        reason = catalogue(contract)[Fault(kind, rule.name)]
        return (
            f"[STRUCT('{reason.stage}' AS mdmStage, {text(reason.message).bigquery} AS mdmErrorMsg, "
            f"{str(active).upper()} AS mdmActive)]"
        )

    cases = []
    for rule in contract.spec.rules:
        term = conditions_of(contract).get(rule.name)
        lines = [f"-- {rule.name}", "CASE"]
        if term and term.fails:
            lines += [f"  WHEN {term.fails}", f"  THEN {entry('rule-error', rule, True)}"]
        lines += [f"  WHEN {term.bigquery if term else _not_found(contract, rule, arrays.get(rule.name))}"]
        lines += [f"  THEN {entry('rule', rule, rule.severity == 'reject')}", "  ELSE []", "END"]
        cases.append("".join(f"\n    {line}" for line in lines))
    return f"ARRAY_CONCAT({','.join(cases)}\n  )" if cases else f"{_ERRORS}[]"


def _not_found(contract: Contract, rule: RuleSpec, array: _KeyArray | None) -> str:
    reference = reference_of(contract, rule)
    top, key = reference.top, reference.key
    column = f"{ROW}.{quote(top.column, 'bigquery')}"
    value = column if not top.is_array else f"e.{quote(key.column, 'bigquery')}" if top.members else "e"
    if key.in_minor_units:
        value = f"CAST({value} AS BIGNUMERIC) / {10**key.scale}"
    if array:
        keys = f"UNNEST({array.name})"
    elif contract.spec.lookups[reference.lookup].table:
        keys = f"({_table_keys(contract, reference)})"
    else:
        standard = (key.standard_text(canonical) for canonical in sorted(keys_of(contract, reference)))
        keys = f"({', '.join(_literal(each, _key_type(reference)) for each in standard)})"
    missing = f"{value} IS NOT NULL AND {value} NOT IN {keys}"
    return f"EXISTS(SELECT 1 FROM UNNEST({column}) AS e WHERE {missing})" if top.is_array else missing


def _key_type(reference: Reference) -> str:
    """A lookup holds amounts as they are written, not in minor units."""
    return "BIGNUMERIC" if reference.key.in_minor_units else reference.key.column_type.sql("bigquery")


def _table_keys(contract: Contract, reference: Reference) -> str:
    name, table = f"k.{quote(reference.column, 'bigquery')}", contract.spec.lookups[reference.lookup].table
    return f"SELECT DISTINCT CAST({name} AS {_key_type(reference)}) FROM `{table}` AS k WHERE {name} IS NOT NULL"


def _literal(standard: str, type_: str) -> str:
    if type_ == "STRING":
        return text(standard).bigquery
    return standard if type_ in ("INT64", "BOOL") else f"{type_} '{standard}'"
