"""The views that only some contracts have: one for each case of `variants`, and `latest` for an `entity`.

They are for consumers. No question reads them, so their SQL is made only when they are defined.
"""

from collections.abc import Callable, Iterable

from eventgate.contract import Contract
from eventgate.contract.names import own_name
from eventgate.fields import Field
from eventgate.fields.spec import as_list
from eventgate.judging.tables import ACCEPTED
from eventgate.store.catalog import Catalog
from eventgate.store.scope import expand
from eventgate.store.views import events_sql, of_case_sql, value_sql
from eventgate.support.sql import SqlSyntax


def feed_view_columns(contract: Contract) -> dict[str, set[str]]:
    """By the view's name."""

    def with_own(fields: Iterable[Field], *others: str) -> set[str]:
        return {*(field.column for field in fields), *ACCEPTED.columns, "_disputed", *others}

    stored = contract.stored
    found = {case.view: with_own((*stored.common, *case.fields)) for case in stored.cases}
    return found | ({"latest": with_own(stored.fields, _stale(contract))} if contract.spec.entity else {})


def views_only_in(catalog: Catalog | None, other: Catalog) -> dict[str, set[str]]:
    """As `feed_view_columns`, for those that the other catalog's contract does not have."""
    own, shared = (feed_view_columns(one.contract) if one and one.versions else {} for one in (catalog, other))
    return {name: columns for name, columns in own.items() if name not in shared}


def feed_views(
    catalog: Catalog, syntax: SqlSyntax, relation: Callable[[str], str], *, may_overlap: bool
) -> dict[str, str]:
    """The query of each, with its names expanded by `relation`."""
    contract, queries = catalog.contract.stored, {}
    for case in contract.cases:
        shown = [*zip(contract.common, contract.common, strict=True), *zip(case.fields, case.qualified, strict=True)]
        values = {syntax.quote(plain.column): value_sql(catalog, field, syntax) for plain, field in shown}
        values |= {name: f"a.{name}" for name in ACCEPTED.columns}
        # Columns are matched whatever their letter case, and so are the names that they begin with.
        names = {one.name for version in catalog.versions for one in version.contract.cases}
        only = " OR ".join(
            of_case_sql(catalog, one, syntax) for one in sorted(names) if one.lower() == case.name.lower()
        )
        queries[case.view] = expand(events_sql(values, may_overlap=may_overlap, only=f"({only})"), relation)
    if contract.spec.entity:
        queries["latest"] = _latest(catalog.contract, syntax, relation)
    return queries


def _latest(contract: Contract, syntax: SqlSyntax, relation: Callable[[str], str]) -> str:
    """Keys and orders come from the event id: a rejection has nothing else, and `erase` leaves it."""
    entity = contract.spec.entity
    assert entity

    def key(event_id: str) -> list[str]:
        return [_part(contract, contract.field(name), event_id, syntax) for name in as_list(entity.key)]

    def order(event_id: str) -> list[str]:
        fields = map(contract.field, as_list(entity.order_by))
        return [field.id_order_sql(syntax, _part(contract, field, event_id, syntax)) for field in fields]

    def last_of_each(columns: str, rows: str, event_id: str) -> str:
        latest_first = ", ".join(f"{part} DESC" for part in (*order(event_id), event_id))
        return (
            f"(SELECT {columns} FROM {relation(rows)} WHERE {event_id} IS NOT NULL\n"
            f"  QUALIFY ROW_NUMBER() OVER (PARTITION BY {', '.join(key(event_id))} ORDER BY {latest_first}) = 1)"
        )

    not_earlier = "TRUE"
    for held, shown in reversed(list(zip(order("o.event_id"), order("e._event_id"), strict=True))):
        not_earlier = f"({held} > {shown} OR ({held} = {shown} AND {not_earlier}))"
    same_entity = " AND ".join(f"{one} = {two}" for one, two in zip(key("o.event_id"), key("e._event_id"), strict=True))
    return f"""
SELECT e.*, COALESCE({not_earlier}, FALSE) AS {_stale(contract)}
FROM {_not_deleted(contract, last_of_each("*", "events", "_event_id"), syntax)} AS e
LEFT JOIN {last_of_each("event_id", "open_rejections", "event_id")} AS o ON {same_entity}"""


def _stale(contract: Contract) -> str:
    return own_name("_stale", {field.column.lower() for field in contract.fields})


def _part(contract: Contract, field: Field, event_id: str, syntax: SqlSyntax) -> str:
    """The text of one of the two or more identity fields."""
    return syntax.json_text(event_id, f"$[{contract.identity.index(field)}]")


def _not_deleted(contract: Contract, rows: str, syntax: SqlSyntax) -> str:
    """A row on which `deleted_if` is null, or an error, stays."""
    if not (contract.spec.entity and contract.spec.entity.deleted_if):
        return rows
    from eventgate.checking.rules.compiled import deleted_if  # sqlglot is slow to import
    from eventgate.checking.rules.compiler import ROW

    term = deleted_if(contract)
    assert term
    if syntax.dialect == "bigquery":
        deleted = f"({term.bigquery}) AND NOT {term.fails}" if term.fails else term.bigquery
    else:
        columns = ", ".join(f"{ROW}.{syntax.quote(name)} AS c_{name}" for name in sorted(term.reads))
        deleted = f"SELECT TRY({term.duckdb}) FROM (SELECT {columns or 1})"
    return f"(SELECT * FROM {rows} AS {ROW} WHERE NOT COALESCE(({deleted}), FALSE))"
