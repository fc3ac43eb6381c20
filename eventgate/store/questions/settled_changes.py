"""The part of a settling that consumers see: which events differ from `settled_events`, and writing those."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from eventgate.store.database import Query, Relation
from eventgate.store.questions.settled_layout import Layout
from eventgate.store.scope import Scope, on_days

KEEP_CHANGES = timedelta(days=30)

# `standing` has the ids of what `events` shows now. Equal ids mean equal values, except after an erasure.
_DIFFERENCES = """
SELECT COALESCE(n._event_id, o._event_id) AS event_id, n._record_id AS record_id, n._fingerprint AS fingerprint,
  COALESCE(n._disputed, FALSE) AS disputed, n._received_at AS received_at, o.settled_under,
  CASE WHEN o._event_id IS NULL THEN 'accepted' WHEN n._event_id IS NULL THEN 'withdrawn' ELSE 'updated' END AS change
FROM (
  SELECT s.*, s._record_id IN (SELECT record_id FROM {settling_due} WHERE record_id IS NOT NULL) AS erased
  FROM (%(standing)s) AS s
) AS n FULL JOIN (
  SELECT _event_id, _record_id, _fingerprint, _disputed, _judged_at, %(time)s AS settled_under
  FROM {settled_events} WHERE %(among)s
) AS o ON o._event_id = n._event_id
WHERE n._record_id IS DISTINCT FROM o._record_id OR n._fingerprint != o._fingerprint OR n._disputed != o._disputed
  OR n._judged_at != o._judged_at OR n.erased"""
_KINDS = "SELECT change, %s, COUNT(*) AS events FROM {differences} GROUP BY 1, 2, 3"
_ADD_CHANGES = """
INSERT INTO {changes} SELECT %s, d.disputed, %s, d.change FROM {differences} AS d
LEFT JOIN {accepted} AS a ON a._record_id = d.record_id AND a._fingerprint = d.fingerprint WHERE TRUE %s"""
_FIRST_COPY = "QUALIFY ROW_NUMBER() OVER (PARTITION BY d.event_id ORDER BY a._judged_at) = 1"
_REMOVE = """
DELETE FROM {settled_events}
WHERE %s AND _event_id IN (SELECT event_id FROM {differences} WHERE change != 'accepted')"""
_ADD = "INSERT INTO {settled_events} SELECT %s FROM {changes} WHERE %s = %s AND %s != 'withdrawn'"
_LEAST_SENT = """
SELECT MIN(sent_through) AS sent_through
FROM (SELECT MAX(sent_through) AS sent_through FROM {publications} GROUP BY topic) AS topics"""


@dataclass(frozen=True)
class EventChanges:
    layout: Layout
    at: datetime

    def differences(self, standing: str, among: str, scope: Scope, tables: dict[str, Any]) -> Query:
        """`among` is the condition on `settled_events` for the events that `standing` speaks of."""
        parts = {"standing": standing, "among": among, "time": self.layout.time_column}
        return Query(_DIFFERENCES % parts, tables=tables, scope=scope, catalog=self.layout.catalog)

    def written(self, differences: Relation) -> tuple[Counter[str], list[Query]]:
        """The number of each kind of change, and the statements that make them."""
        database, layout, tables = self.layout.database, self.layout, {"differences": differences}
        narrow, at = database.capabilities.bills_bytes, database.syntax.time(self.at)
        days = "DATE(received_at) AS day, DATE(settled_under) AS under" if narrow else "NULL AS day, NULL AS under"
        kinds, counts = database.rows(_KINDS % days, tables=tables), Counter[str]()
        for row in kinds:
            counts[row["change"]] += row["events"]
        received: frozenset[date] = frozenset(filter(None, (row["day"] for row in kinds)))
        replaced = {row["under"] for row in kinds if row["change"] != "accepted"}
        once = _FIRST_COPY if database.capabilities.may_overlap else ""
        scope = Scope(as_of=self.at, days=received) if narrow else Scope()
        statements = []
        if counts:
            sql = _ADD_CHANGES % (layout.values("d.event_id"), at, once)
            statements.append(Query(sql, tables=tables, scope=scope, catalog=layout.catalog))
        if replaced:
            statements.append(Query(_REMOVE % on_days(layout.time_column, replaced if narrow else None), tables=tables))
        if counts:
            columns = ", ".join(map(database.syntax.quote, layout.columns("settled_events")))
            statements.append(Query(_ADD % (columns, layout.own("_settled_at"), at, layout.own("_change"))))
        return counts, statements

    def dropping_old(self) -> Query:
        """Never those that a topic has yet to be sent."""
        database, stamp = self.layout.database, self.layout.own("_settled_at")
        through = min(filter(None, [self.at - KEEP_CHANGES, database.count(_LEAST_SENT)]))
        return Query(f"DELETE FROM {{changes}} WHERE {stamp} <= {database.syntax.time(through)}")
