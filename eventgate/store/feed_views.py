"""The views that only some contracts have: one for each case of `variants`, and `latest` for an `entity`.

They are for consumers. No question reads them, so their SQL is made only when they are defined.
"""

from collections.abc import Callable

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.fields.spec import as_list
from eventgate.judging.tables import ACCEPTED
from eventgate.store.catalog import Catalog
from eventgate.store.scope import expand
from eventgate.store.views import events_sql, of_case_sql, value_sql
from eventgate.support.sql import SqlSyntax


def feed_view_names(contract: Contract) -> list[str]:
    return [*(case.view for case in contract.cases), *(["latest"] if contract.spec.entity else [])]


def outdated_view_names(catalog: Catalog, before: Catalog | None) -> list[str]:
    """Those of earlier versions, which would go on showing what the contract no longer says."""
    versions = (*catalog.versions, *(before.versions if before else ()))
    every = {name for version in versions if version.active for name in feed_view_names(version.contract)}
    return sorted(every - set(feed_view_names(catalog.contract)))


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
    stale = "_gate_stale" if any(field.column.lower() == "_stale" for field in contract.fields) else "_stale"
    return f"""
SELECT e.*, COALESCE({not_earlier}, FALSE) AS {stale}
FROM {_not_deleted(contract, last_of_each("*", "events", "_event_id"), syntax)} AS e
LEFT JOIN {last_of_each("event_id", "open_rejections", "event_id")} AS o ON {same_entity}"""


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
