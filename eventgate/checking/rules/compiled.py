"""A contract's rules, checked and compiled once for each process."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from eventgate.checking.rules.compiler import FUNCTION_NAMES, Compiler
from eventgate.checking.rules.macros import Macro, read_macros
from eventgate.checking.rules.received_at import received_at_field
from eventgate.checking.rules.references import reference_of
from eventgate.checking.rules.syntax import parse
from eventgate.checking.rules.terms import RuleMistake, Term
from eventgate.contract.model import Contract
from eventgate.contract.reasons import BUILT_IN_CODES
from eventgate.contract.spec import CONTRACTS_CACHED, RuleSpec
from eventgate.fields import Field
from eventgate.support.errors import InvalidInput

TABLE_NAME = re.compile(r"(?:[a-z0-9.-]+:)?[\w-]+\.\w+\.[\w-]+", re.ASCII)


@functools.lru_cache(maxsize=CONTRACTS_CACHED)
def conditions_of(contract: Contract) -> dict[str, Term]:
    """Each `reject_if`, by the name of its rule."""
    macros, fields = read_macros(contract, FUNCTION_NAMES), (*contract.fields, received_at_field(contract))
    return {
        rule.name: _compiled(contract, fields, f"{_key(contract, rule)}.reject_if", rule.reject_if, macros)
        for rule in contract.spec.rules
        if rule.reject_if
    }


@functools.lru_cache(maxsize=32)
def deleted_if(contract: Contract) -> Term | None:
    """Over the columns of `events` that are not protected."""
    sql = contract.spec.entity and contract.spec.entity.deleted_if
    fields = [field for field in contract.fields if not field.protected]
    return _compiled(contract, fields, "entity.deleted_if", sql, read_macros(contract, FUNCTION_NAMES)) if sql else None


def _compiled(contract: Contract, fields: Sequence[Field], key: str, sql: str, macros: Mapping[str, Macro]) -> Term:
    try:
        return Compiler(tuple(fields), macros).condition(parse(sql))
    except RuleMistake as error:
        raise InvalidInput(f"{contract.origin}: {key}: {error}") from error


def _key(form: Contract, rule: RuleSpec) -> str:
    if form.case and rule in form.case.rules:
        return f"{form.case.key}.rules.{rule.name.removeprefix(f'{form.case.name}.')}"
    return f"rules.{rule.name}"


def validate_rules(contract: Contract) -> None:
    """Refuse a mistake in the rules, macros, lookups or `deleted_if`. Reads no lookup."""
    for form in contract.forms.values():
        for key, problem in _mistakes(form):
            raise InvalidInput(f"{contract.origin}: {key}: {problem}")
        conditions_of(form)
    deleted_if(contract)


def _mistakes(contract: Contract) -> Iterator[tuple[str, str]]:
    for name, lookup in contract.spec.lookups.items():
        if not re.fullmatch(r"[\w-]+", name):
            yield f"lookups.{name}", "is not a usable name; use letters, digits, - and _"
        if bool(lookup.file) == bool(lookup.table):
            yield f"lookups.{name}", "needs either `file` or `table`; give exactly one"
        if lookup.table and not TABLE_NAME.fullmatch(lookup.table):
            yield f"lookups.{name}.table", "is not a table name; write project.dataset.table"
        if lookup.file and re.match(r"(?!gs:)\w+://|.*\0", lookup.file, re.DOTALL):
            yield f"lookups.{name}.file", "cannot be read; give a path or a gs:// address"
    seen = set()
    for rule in contract.spec.rules:
        key = _key(contract, rule)
        if rule.name in BUILT_IN_CODES:
            yield f"{key}.name", "is one of the gate's own reasons; choose another"
        if rule.name in seen:
            yield f"{key}.name", "is used by two rules; rename one"
        seen.add(rule.name)
        if bool(rule.reject_if) == bool(rule.must_exist_in):
            yield key, "needs either `reject_if`, or `field` with `must_exist_in`; give exactly one"
        if rule.field or rule.must_exist_in:
            yield from ((f"{key}.{name}", problem) for name, problem in _reference_mistakes(contract, rule))


def _reference_mistakes(contract: Contract, rule: RuleSpec) -> Iterator[tuple[str, str]]:
    try:
        reference = reference_of(contract, rule)
    except KeyError:
        problem = f"there is no field {rule.field!r}" if rule.field else "is missing"
        yield "field", f"{problem}; use one of {', '.join(field.name for field in contract.fields)}"
        return
    if not rule.must_exist_in:
        return
    if "key" not in reference.key.roles:
        yield "field", f"a key cannot be of type {reference.key.type}; name a field with plain, exact values"
    if not reference.column:
        yield "must_exist_in", "names no column; write lookup.column, such as states.code"
    if reference.lookup not in contract.spec.lookups:
        yield "must_exist_in", f"there is no lookup {reference.lookup!r}; declare it under `lookups`"
