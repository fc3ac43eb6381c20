"""The accepted events, as consumers read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from eventgate.fields import Field
from eventgate.store.catalog import Catalog
from eventgate.store.database import Query
from eventgate.store.questions.parts import Questions, days_of
from eventgate.store.scope import Scope
from eventgate.store.views import totals_columns, totals_groups, value_sql
from eventgate.support.errors import RunFailed
from eventgate.support.exact_sums import add_up, is_finite, is_overflow
from eventgate.support.secret import NoSecret

if TYPE_CHECKING:
    import pyarrow as pa

# An event that is accepted and yet missing has an event time outside the slice.
_ABSENT = """
WITH known AS (
  SELECT event_id, MAX(CASE state WHEN 'accepted' THEN 2 WHEN 'rejected' THEN 1 ELSE 0 END) AS standing
  FROM {records} WHERE event_id IN (SELECT event_id FROM {missing}) GROUP BY event_id
), held AS (
  SELECT o.event_id, ARRAY_AGG(DISTINCT reason) AS reasons FROM {open_rejections} AS o, UNNEST(o.reasons) AS %s
  WHERE o.event_id IN (SELECT event_id FROM {missing}) GROUP BY o.event_id
)
SELECT k.event_id, CASE k.standing WHEN 2 THEN 'outside-slice' WHEN 1 THEN 'quarantined' ELSE 'discarded' END AS state,
  h.reasons FROM known AS k LEFT JOIN held AS h ON h.event_id = k.event_id"""

_VALUES = """
SELECT %s FROM {accepted} AS a JOIN {wanted} AS w ON w.record_id = a._record_id AND w.fingerprint = a._fingerprint
WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY a._record_id ORDER BY a._judged_at) = 1"""


class TotalsLine(NamedTuple):
    day: date | None
    by: dict[Field, Any]
    disputed: bool
    events: int
    sum: Any
    """As stored, so in minor units for such a field. None if the contract adds nothing up."""


@dataclass(frozen=True)
class Extract:
    """Some columns of the events."""

    fields: tuple[Field, ...]
    scope: Scope
    time: Field | None = None
    bounds: tuple[date | None, date | None] = (None, None)
    """Events whose `time` is outside these may be left out, where that saves money."""
    with_ids: bool = False
    """Adds `_event_id`."""

    @property
    def columns(self) -> list[str]:
        return [field.column for field in self.fields] + ["_event_id"] * self.with_ids


class Cost(NamedTuple):
    sql: str
    bytes: int


class Events(Questions):
    def totals(self, catalog: Catalog, scope: Scope) -> list[TotalsLine]:
        """In order of day, then of group."""
        own, by, summed = totals_columns(catalog), catalog.contract.totals_by, catalog.contract.totals_sum
        order = ", ".join(f"{position + 1} NULLS LAST" for position in range(len(by) + 2))
        try:
            lines = [
                TotalsLine(
                    row[own["day"]],
                    {field: row[field.column] for field in by},
                    row[own["disputed"]],
                    row[own["events"]],
                    row[summed.column] if summed else None,
                )
                for row in self._database.rows(f"SELECT * FROM {{totals}} ORDER BY {order}", scope=scope)
            ]
            if all(is_finite(line.sum) for line in lines):
                return lines
        except RunFailed as error:
            if not summed or not is_overflow(error):
                raise
        assert summed
        syntax = self._database.syntax
        columns = ", ".join([*totals_groups(catalog, syntax), f"e.{syntax.quote(summed.column)} AS _summed"])
        pieces = self._database.batches(f"SELECT {columns} FROM {{events}} AS e ORDER BY {order}", scope=scope)
        return [
            TotalsLine(day, dict(zip(by, values, strict=True)), disputed, events, total)
            for day, *values, disputed, events, total in add_up(pieces)
        ]

    def values_of(self, catalog: Catalog, records: "pa.Table", fields: Sequence[Field]) -> "pa.Table":
        """As `events` would show them. The records have `record_id`, `fingerprint` and `received_at`."""
        import pyarrow as pa

        database, syntax = self._database, self._database.syntax
        columns = ", ".join(f"{value_sql(catalog, field, syntax)} AS {syntax.quote(field.column)}" for field in fields)
        wanted = {"wanted": records.select(["record_id", "fingerprint"])}
        rows = database.arrow(_VALUES % columns, tables=wanted, scope=days_of(database, records), catalog=catalog)
        return rows.cast(pa.schema([(field.column, field.column_type.arrow()) for field in fields]))

    def read(self, extract: Extract) -> Iterator["pa.Table"]:
        """In pieces, with the fields' own column types."""
        import pyarrow as pa

        types = {field.column: field.column_type.arrow() for field in extract.fields}
        schema = pa.schema([(name, types.get(name, pa.string())) for name in extract.columns])
        return (rows.cast(schema) for rows in self._database.run_batches(self._query(extract)) if len(rows))

    def cost(self, extract: Extract) -> Cost | None:
        """What `read` would be billed for, if anything."""
        query = self._query(extract)
        size = self._database.estimate(query)
        return None if size is None else Cost(self._database.sql_of(query), size)

    def _query(self, extract: Extract) -> Query:
        syntax, where = self._database.syntax, ""
        if extract.time and self._database.capabilities.bills_bytes:
            where = syntax.unless_outside(syntax.quote(extract.time.column), *extract.bounds)
        columns = ", ".join(map(syntax.quote, extract.columns))
        return Query(f"SELECT {columns} FROM {{events}}{where}", scope=extract.scope, long_rows=True)

    def why_absent(self, event_ids: "pa.Table", scope: Scope) -> Iterator["pa.Table"]:
        """`event_id`, `state` and `reasons`, for those of the ids in the one column `event_id` that have a record."""
        sql = _ABSENT % self._database.syntax.pick("u(reason)", "reason")
        return self._database.batches(sql, tables={"missing": event_ids}, scope=scope)

    def latest_unknown_keys(self, scope: Scope, secret: NoSecret, *, limit: int) -> list[str]:
        """The `_extra` of the records that were accepted with one most recently."""
        sql = "SELECT _record_id, _extra FROM {accepted} WHERE _extra IS NOT NULL ORDER BY _received_at DESC"
        rows = self._database.arrow(f"{sql} LIMIT {limit}", scope=scope)
        return secret.unseal_columns(rows, "_extra")["_extra"].to_pylist()
