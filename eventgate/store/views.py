"""The views, which hold states. `{name}` stands for a table or an earlier view.

Commits give each record one verdict, and each event one accepted record. A Dataflow job may write a row twice, judge a
redelivered record again or accept an event again, so a store that may overlap has views that settle that.
"""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from eventgate.contract.reasons import CONFLICT, catalogue
from eventgate.fields import Field
from eventgate.judging.tables import ACCEPTED, FINDINGS
from eventgate.store.catalog import Catalog, Holder
from eventgate.store.conversions import converted
from eventgate.support.sql import SqlSyntax

_VERDICTS = """
SELECT _record_id AS record_id, _event_id AS event_id, 'accepted' AS state, _fingerprint AS fingerprint,
  _received_at AS received_at, _judged_at AS judged_at, _run_id AS run_id FROM {accepted}
UNION ALL SELECT record_id, event_id, 'duplicate', fingerprint, received_at, judged_at, run_id FROM {duplicates}
UNION ALL SELECT record_id, event_id, 'rejected', fingerprint, received_at, judged_at, run_id FROM {rejections}"""

_ORIGIN = ("source", "payload_sha256", "judged_at")

_RESOLUTIONS = f"""
SELECT record_id, state, {", ".join([*FINDINGS, *_ORIGIN])}, received_at, run_id, reference, actor, resolved_at
FROM {{resolutions}} AS s"""

# On DuckDB the join is many times quicker than the window.
_ONLY_LATEST = {
    "duckdb": "ANTI JOIN {resolutions} AS later ON later.record_id = s.record_id AND later.resolved_at > s.resolved_at",
    "bigquery": "WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY resolved_at DESC) = 1",
}

_COUNTS = """
SELECT * FROM {metrics} WHERE TRUE
QUALIFY ROW_NUMBER() OVER (PARTITION BY run_id, window_start ORDER BY revision DESC) = 1"""

# `overlap` marks a record that was accepted when judged, but whose event already had an accepted record.
_RECORDS = """
SELECT record_id, event_id, state, fingerprint, received_at, run_id, FALSE AS overlap
FROM {verdicts} ANTI JOIN {resolutions} USING (record_id)
UNION ALL SELECT s.record_id, s.event_id, s.state, s.fingerprint, s.received_at, s.run_id, FALSE
FROM {latest_resolutions} AS s"""
_RECORDS_WITH_OVERLAPS = """
WITH earliest AS (
  SELECT * FROM {verdicts} WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY judged_at, state) = 1
), decided AS (
  SELECT v.record_id, v.received_at, v.run_id, COALESCE(s.state, v.state) AS state,
    IF(s.state IS NULL, v.event_id, s.event_id) AS event_id,
    IF(s.state IS NULL, v.fingerprint, s.fingerprint) AS fingerprint,
    COALESCE(s.resolved_at, v.judged_at) AS decided_at
  FROM earliest AS v LEFT JOIN {latest_resolutions} AS s ON s.record_id = v.record_id
), ranked AS (
  SELECT *, ROW_NUMBER() OVER rivals AS place, FIRST_VALUE(fingerprint) OVER rivals AS standing
  FROM decided WHERE state = 'accepted' WINDOW rivals AS (PARTITION BY event_id ORDER BY decided_at, record_id)
)
SELECT record_id, event_id,
  CASE WHEN place = 1 THEN 'accepted' WHEN fingerprint = standing THEN 'duplicate' ELSE 'rejected' END AS state,
  fingerprint, received_at, run_id, place > 1 AS overlap FROM ranked
UNION ALL SELECT record_id, event_id, state, fingerprint, received_at, run_id, FALSE FROM decided
WHERE state != 'accepted'"""

_OPEN_COLUMNS = ", ".join(["record_id", *FINDINGS, *_ORIGIN, "received_at", "run_id"])
_OPEN_REJECTIONS = f"""
SELECT {_OPEN_COLUMNS} FROM {{rejections}} ANTI JOIN {{resolutions}} USING (record_id)
UNION ALL SELECT {_OPEN_COLUMNS} FROM {{latest_resolutions}} WHERE state = 'rejected'"""


def views(catalog: Catalog, syntax: SqlSyntax, *, may_overlap: bool) -> dict[str, str]:
    """The query of each view, in the order in which they can be created."""
    return {
        "verdicts": _VERDICTS,
        "latest_resolutions": f"{_RESOLUTIONS} {_ONLY_LATEST[syntax.dialect]}",
        "records": _RECORDS_WITH_OVERLAPS if may_overlap else _RECORDS,
        "open_rejections": _open_rejections_with_overlaps(catalog) if may_overlap else _OPEN_REJECTIONS,
        "events": events_sql(event_values(catalog, syntax), may_overlap=may_overlap),
        "counts": _COUNTS,
        "totals": _totals(catalog, syntax),
    }


def value_sql(catalog: Catalog, field: Field, syntax: SqlSyntax) -> str:
    """The value of a field of the store's contract, in a row `a` of `accepted`, whichever version stored it."""
    own = catalog.by_number[catalog.contract.version].holder(field)
    others = [
        f"WHEN a._contract_version IN ({', '.join(map(str, held.writers))}) "
        f"THEN {converted(syntax, held_sql(catalog, held, syntax), held.field, field)}"
        for held in catalog.holders(field)
        if (held.column, held.case) != (own.column, own.case)
    ]
    value = held_sql(catalog, own, syntax)
    return f"CASE {' '.join(others)} ELSE {value} END" if others else value


def held_sql(catalog: Catalog, holder: Holder, syntax: SqlSyntax) -> str:
    """The value as it is stored, in a row `a` of `accepted`."""
    value = f"a.{syntax.quote(holder.column)}"
    return f"(CASE WHEN {of_case_sql(catalog, holder.case, syntax)} THEN {value} END)" if holder.case else value


def of_case_sql(catalog: Catalog, name: str, syntax: SqlSyntax) -> str:
    """Whether the case of this name judged a row `a` of `accepted`. Null for a row of no case."""
    assert catalog.case_column
    return f"a.{syntax.quote(catalog.case_column)} = '{name}'"


def event_values(catalog: Catalog, syntax: SqlSyntax) -> dict[str, str]:
    """The columns of `events` but `_disputed`, quoted, each with its value in a row `a` of `accepted`."""
    values = {syntax.quote(field.column): value_sql(catalog, field, syntax) for field in catalog.contract.stored.fields}
    return values | {name: f"a.{name}" for name in ACCEPTED.columns}


def open_rejections_since(settled_at: str) -> str:
    """Those of a settling, and the rejections since as first judged, less what has been resolved since."""
    return f"""
WITH lately AS (SELECT * FROM {{latest_resolutions}} WHERE resolved_at > {settled_at}), known AS (
  SELECT {_OPEN_COLUMNS} FROM {{settled_rejections}}
  UNION ALL SELECT {_OPEN_COLUMNS} FROM {{rejections}}
  WHERE judged_at > {settled_at} AND record_id NOT IN (SELECT record_id FROM {{settled_rejections}})
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY judged_at) = 1
)
SELECT * FROM known WHERE record_id NOT IN (SELECT record_id FROM lately)
UNION ALL SELECT {_OPEN_COLUMNS} FROM lately WHERE state = 'rejected'"""


def _open_rejections_with_overlaps(catalog: Catalog) -> str:
    origin = ", ".join(f"j.{name}" for name in _ORIGIN)
    conflict = catalogue(catalog.contract)[CONFLICT]
    detail = ", ".join(f"{_text(value)} AS {key}" for key, value in conflict._asdict().items())
    of_overlap = {
        "event_time": "CAST(NULL AS TIMESTAMP)",
        "reasons": f"[{_text(conflict.code)}]",
        "details": f"[STRUCT({detail})]",
        "owner": _text(conflict.owner),
        "contract_version": "CAST(NULL AS INT64)",
    }
    findings = ",\n  ".join(
        f"CASE WHEN r.overlap THEN {value} WHEN s.state IS NULL THEN j.{name} ELSE s.{name} END AS {name}"
        for name, value in of_overlap.items()
    )
    return f"""
WITH earliest AS (
  SELECT record_id, {", ".join([*of_overlap, *_ORIGIN])} FROM {{rejections}} WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY judged_at) = 1
)
SELECT r.record_id, r.event_id, r.fingerprint,
  {findings},
  {origin}, r.received_at, r.run_id
FROM {{records}} AS r
LEFT JOIN earliest AS j ON j.record_id = r.record_id
LEFT JOIN {{latest_resolutions}} AS s ON s.record_id = r.record_id
WHERE r.state = 'rejected'"""


def _text(value: str | None) -> str:
    """A BigQuery string literal. All but plain characters are escaped, braces too."""
    if value is None:
        return "CAST(NULL AS STRING)"
    escaped = (c if c.isascii() and (c.isalnum() or c in " -_.") else f"\\U{ord(c):08x}" for c in value)
    return f"'{''.join(escaped)}'"


def events_sql(values: dict[str, str], *, may_overlap: bool, only: str | None = None) -> str:
    """The accepted events, with these columns and `_disputed`. `only` is a condition on a row `a` of `accepted`."""
    select = f"""
SELECT {", ".join(f"{value} AS {name}" for name, value in values.items())},
  a._event_id IN (SELECT event_id FROM {{open_rejections}} WHERE event_id IS NOT NULL) AS _disputed
FROM {{accepted}} AS a"""
    if not may_overlap:
        return f"""{select}
ANTI JOIN (SELECT record_id FROM {{resolutions}} WHERE state = 'discarded') AS s ON s.record_id = a._record_id
{f"WHERE {only}" if only else ""}"""
    return f"""{select}
JOIN {{records}} AS r ON r.record_id = a._record_id AND r.fingerprint = a._fingerprint
WHERE r.state = 'accepted' {f"AND {only}" if only else ""}
QUALIFY ROW_NUMBER() OVER (PARTITION BY a._record_id ORDER BY a._judged_at) = 1"""


def totals_groups(catalog: Catalog, syntax: SqlSyntax) -> list[str]:
    """The columns by which `totals` groups the rows `e` of `events`."""
    contract, totals = catalog.contract, catalog.contract.spec.totals
    by = [syntax.quote(field.column) for field in contract.totals_by]
    own = totals_columns(catalog)
    day = "CAST(NULL AS DATE)"
    if time := contract.event_time:
        day, zone = f"e.{syntax.quote(time.column)}", totals.timezone if totals else "UTC"
        if time.column_type.kind == "timestamp":
            day = _local_day(day, zone, syntax)
    return [f"{day} AS {own['day']}", *(f"e.{name}" for name in by), f"e._disputed AS {own['disputed']}"]


def _totals(catalog: Catalog, syntax: SqlSyntax) -> str:
    contract, own, columns = catalog.contract, totals_columns(catalog), totals_groups(catalog, syntax)
    sums = [f"COUNT(*) AS {own['events']}"]
    if field := contract.totals_sum:
        name = syntax.quote(field.column)
        overflows = syntax.dialect == "bigquery" and field.column_type.kind == "integer"
        sums.append(f"SUM({f'CAST(e.{name} AS NUMERIC)' if overflows else f'e.{name}'}) AS {name}")
    groups = ", ".join(str(position + 1) for position in range(len(columns)))
    return f"SELECT {', '.join(columns + sums)} FROM {{events}} AS e GROUP BY {groups}"


def _local_day(instant: str, zone: str, syntax: SqlSyntax) -> str:
    """Null where the day is off the calendar: in Tokyo, the placeholder 9999-12-31T23:59Z would fail the whole view."""
    day = syntax.pick(f"CAST(timezone('{zone}', {instant}) AS DATE)", f"DATE({instant}, '{zone}')")
    if zone == "UTC":
        return day
    first = max(datetime.min.replace(tzinfo=each) for each in (UTC, ZoneInfo(zone)))
    last = min(datetime.max.replace(tzinfo=each) for each in (UTC, ZoneInfo(zone)))
    return f"CASE WHEN {instant} BETWEEN {syntax.time(first)} AND {syntax.time(last)} THEN {day} END"


def totals_columns(catalog: Catalog) -> dict[str, str]:
    """The names of the `totals` view's own columns: `gate_` goes before one that the contract's totals use."""
    contract = catalog.contract
    taken = {field.column.lower() for field in (*contract.totals_by, contract.totals_sum) if field}
    return {name: f"gate_{name}" if name in taken else name for name in ("day", "disputed", "events")}
