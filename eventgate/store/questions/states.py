"""The two sides of the balance: how many records arrived, and what state they are in."""

from typing import TYPE_CHECKING, NamedTuple

from eventgate.judging.tables import VARIANT
from eventgate.store.catalog import Catalog
from eventgate.store.questions.nearby import Nearby
from eventgate.store.questions.parts import Questions, delivered
from eventgate.store.scope import Scope
from eventgate.store.views import events_sql

if TYPE_CHECKING:
    import pyarrow as pa

_STATES = "SELECT state, COUNT(*) AS records FROM {records} GROUP BY state"
# Without overlaps, only a discard takes a record out of `accepted` or `duplicates`. Subtracting those
# saves reading every id, unless a valid record was discarded.
_SETTLED = """
WITH gone AS (SELECT record_id FROM {resolutions} WHERE state = 'discarded' AND fingerprint IS NOT NULL)
SELECT withdrawn, (SELECT COUNT(*) FROM {accepted}) - withdrawn AS accepted,
  (SELECT COUNT(*) FROM {duplicates}) - copies AS duplicate,
  (SELECT COUNT(*) FROM {resolutions} WHERE state = 'discarded') AS discarded
FROM (SELECT COUNT(*) AS withdrawn FROM {accepted} SEMI JOIN gone ON gone.record_id = _record_id),
  (SELECT COUNT(*) AS copies FROM {duplicates} SEMI JOIN gone USING (record_id))"""
_WINDOWS = """
SELECT COUNT(*) AS windows, COALESCE(SUM(received), 0) AS received, COALESCE(SUM(redelivered), 0) AS redelivered,
  COALESCE(SUM(write_failures), 0) AS unwritten FROM {counts}"""
_DISPUTED = "SELECT COUNT(*) AS events FROM {events} WHERE _disputed"
_DISPUTED_IF_ALL_STAND = """
SELECT COUNT(*) AS events FROM {accepted} SEMI JOIN {open_rejections} AS o ON o.event_id = _event_id"""
_RECOVERED = "SELECT COUNT(DISTINCT reference) AS rows_written FROM {audit} WHERE action = 'recovered-row'"
# A Dataflow job that has forgotten a record judges its redelivery again. A replay's rows are not deliveries.
_JUDGED_AGAIN = """
SELECT COUNT(*) - COUNT(DISTINCT record_id) AS records
FROM (SELECT DISTINCT record_id, judged_at, run_id FROM {verdicts} WHERE %s)"""
_ACCEPTED_BY_CASE = "SELECT name, COUNT(*) AS records FROM (%s) AS e GROUP BY name"
# By the latest judging. A record that Dataflow accepted a second time has its case in `accepted`.
_OPEN_BY_CASE = f"""
SELECT name, COUNT(*) AS records FROM (
  SELECT name FROM (
    SELECT record_id, {VARIANT} AS name, judged_at AS stamp FROM {{rejection_facts}}
    UNION ALL SELECT record_id, {VARIANT}, resolved_at FROM {{resolution_facts}}
    %s) AS judged
  WHERE record_id IN (SELECT record_id FROM {{open_rejections}})
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY stamp DESC) = 1) AS held
GROUP BY name"""


class Arrivals(NamedTuple):
    windows: int
    received: int
    redelivered: int
    unwritten: int
    """Rows that BigQuery refused, and that have not been recovered."""


class StateCounts(NamedTuple):
    accepted: int = 0
    duplicate: int = 0
    rejected: int = 0
    discarded: int = 0


class States(Questions):
    def arrivals(self, scope: Scope, again: int | None = None) -> Arrivals:
        """`again` is the number of redeliveries that were judged again, if that is known."""
        database = self._database
        (found,) = database.typed(Arrivals, _WINDOWS, scope=scope)
        if again is None and database.capabilities.may_overlap:
            again = database.count(_JUDGED_AGAIN % delivered(database.syntax), scope=scope)
        recovered = database.count(_RECOVERED, scope=scope) if found.unwritten else 0
        return found._replace(
            redelivered=found.redelivered + (again or 0), unwritten=max(0, found.unwritten - recovered)
        )

    def count(self, scope: Scope, open_records: int) -> tuple[StateCounts, int]:
        """The records in each state, and the number of disputed events. Knowing the open ones saves a query."""
        database, disputed = self._database, _DISPUTED
        if database.capabilities.may_overlap:
            states = {row["state"]: row["records"] for row in database.rows(_STATES, scope=scope)}
        else:
            (states,) = database.rows(_SETTLED, scope=scope)
            disputed = _DISPUTED if states.pop("withdrawn") else _DISPUTED_IF_ALL_STAND
        counts = StateCounts(**{"rejected": open_records} | states)
        return counts, database.count(disputed, scope=scope) if open_records else 0

    def by_case(self, catalog: Catalog, scope: Scope) -> tuple[dict[str | None, int], dict[str | None, int]]:
        """The accepted events and the open rejections, by the name of the case that judged them."""
        database, may_overlap = self._database, self._database.capabilities.may_overlap
        name = database.syntax.quote(catalog.case_column or "")
        overlaps = f"UNION ALL SELECT _record_id, {name}, _judged_at FROM {{accepted}}" if may_overlap else ""
        accepted, held = (
            {row["name"]: row["records"] for row in database.rows(sql, scope=scope, catalog=catalog)}
            for sql in (
                _ACCEPTED_BY_CASE % events_sql({"name": f"a.{name}"}, may_overlap=may_overlap),
                _OPEN_BY_CASE % overlaps,
            )
        )
        return accepted, held

    def of_records(self, record_ids: "pa.Table") -> "pa.Table":
        """`record_id`, `event_id` and `state`, by id, for those of the ids in the one column `record_id` that exist."""
        sql = "SELECT record_id, event_id, state FROM {records} WHERE record_id IN (SELECT record_id FROM {named})"
        return self._database.arrow(
            f"{sql} ORDER BY record_id", **Nearby(self._database).current.options(named=record_ids)
        )
