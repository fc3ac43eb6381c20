"""What the questions share."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from eventgate.store.database import Database
from eventgate.store.scope import Scope, on_days
from eventgate.store.selection import Selection
from eventgate.support.sql import SqlSyntax

if TYPE_CHECKING:
    import pyarrow as pa

EVIDENCE_COLUMNS = "j.payload, j.payload_uri, j.attributes, j.read_as, c.correction, j.record_id IS NULL AS no_payload"
"""`no_payload` marks a record that was never rejected by a gate, whose evidence is its row in `accepted`."""


@dataclass(frozen=True)
class Questions:
    _database: Database


def evidence_joins(database: Database, days: Collection[date] | None = None) -> str:
    """Gives each record `o` its first rejection `j` and its latest correction `c`, if it was received on those days."""
    rejections, within = "{rejections}", on_days("received_at", days)
    if database.capabilities.may_overlap:
        rejections = f"""(SELECT * FROM {{rejections}} WHERE {within}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY judged_at) = 1)"""
    return f"""
LEFT JOIN {rejections} AS j ON j.record_id = o.record_id
LEFT JOIN (SELECT record_id, correction FROM {{resolutions}} WHERE correction IS NOT NULL AND {within}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY resolved_at DESC) = 1) AS c ON c.record_id = o.record_id"""


def days_with(database: Database, sql: str, params: dict[str, Any], scope: Scope) -> frozenset[date] | None:
    """The days of a query's `received_at`, to read payloads only there. None where that saves nothing."""
    if not database.capabilities.bills_bytes or scope.days is not None:
        return None
    rows = database.rows(f"SELECT DISTINCT DATE(received_at) AS day FROM ({sql}) AS found", params, scope=scope)
    return frozenset(row["day"] for row in rows)


def days_of(database: Database, records: "pa.Table") -> Scope:
    """The days of the column `received_at`, likewise."""
    if not database.capabilities.bills_bytes:
        return Scope()
    return Scope(days=frozenset(time.date() for time in records["received_at"].unique().to_pylist()))


def days_with_open_evidence(database: Database, scope: Scope) -> frozenset[date] | None:
    """A record that a replay accepted is open again if it turns out to be an overlap."""
    sql = """
SELECT received_at FROM {rejection_facts} WHERE record_id NOT IN (SELECT record_id FROM {resolution_facts})
UNION ALL SELECT received_at FROM {latest_resolutions} WHERE state IN ('rejected', 'accepted')"""
    return days_with(database, sql, {}, scope)


def delivered(syntax: SqlSyntax) -> str:
    """A condition on a row of `verdicts`: a delivery wrote it, and not a change, whose run is named in the audit."""
    run, judges = syntax.json_text("detail", "$.result.runId"), "action IN ('replay', 'discard')"
    return f"run_id NOT IN (SELECT {run} FROM {{audit}} WHERE {judges} AND {run} IS NOT NULL)"


def chosen(selection: Selection, syntax: SqlSyntax) -> tuple[str, dict[str, Any]]:
    """A condition on a row `o` of `open_rejections`, and its parameters."""
    has_reason = syntax.pick("list_contains(o.reasons, %s)", "%s IN UNNEST(o.reasons)")
    lists = {
        "record_id": selection.records,
        "event_id": selection.events,
        "owner": selection.owners,
        "run_id": selection.runs,
    }
    conditions: list[str] = []
    params: dict[str, Any] = {}

    def bound(value: object) -> str:
        params[name := f"chosen_{len(params)}"] = value
        return f"@{name}"

    conditions += [f"o.{name} IN ({', '.join(map(bound, values))})" for name, values in lists.items() if values]
    if selection.reasons:
        conditions.append(" OR ".join(has_reason % bound(reason) for reason in selection.reasons))
    if selection.since:
        conditions.append(f"o.received_at >= {bound(selection.since)}")
    if selection.until:
        conditions.append(f"o.received_at < {bound(selection.until)}")
    if selection.search:
        text = bound(selection.search.lower())
        searched = ("record_id", "event_id", "source")
        conditions.append(" OR ".join(f"STRPOS(LOWER(o.{name}), {text}) > 0" for name in searched))
    return " AND ".join(f"({condition})" for condition in conditions) or "TRUE", params
