"""When records were received, by the rows themselves: a backfill's messages keep their publish times."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from eventgate.store.questions.parts import Questions, delivered
from eventgate.store.scope import Scope

_LAST_WINDOW = "SELECT MAX(window_start) AS latest FROM {metrics} WHERE %s"
_LAST = "SELECT MAX(received_at) AS latest FROM {verdicts} WHERE %s"
_BETWEEN = """
SELECT COUNT(DISTINCT record_id) AS records,
  COUNT(DISTINCT IF(state = 'rejected', record_id, NULL)) AS rejected
FROM {verdicts} WHERE received_at > %s AND received_at <= %s AND %s"""
_LOOK_BACK = (timedelta(hours=1), timedelta(days=8))
"""From the last window. Only a store that has had nothing but old messages since is searched whole."""


class Received(NamedTuple):
    records: int
    rejected: int
    """As first judged."""


class ArrivalTimes(Questions):
    def last(self, scope: Scope, until: datetime | None = None) -> datetime | None:
        database = self._database

        def latest(sql: str, column: str, within: Scope) -> datetime | None:
            early_enough = f"{column} <= {database.syntax.time(until)}" if until else "TRUE"
            return database.rows(sql % early_enough, scope=within)[0]["latest"]

        if database.capabilities.bills_bytes and (window := latest(_LAST_WINDOW, "window_start", scope)):
            for since in (window - length for length in _LOOK_BACK):
                narrower = not scope.since or since > scope.since
                if narrower and (found := latest(_LAST, "received_at", replace(scope, since=since))):
                    return found
        return latest(_LAST, "received_at", scope)

    def between(self, after: datetime, until: datetime) -> Received:
        """A redelivery is no new record, and neither is a replay's row."""
        syntax = self._database.syntax
        sql = _BETWEEN % (syntax.time(after), syntax.time(until), delivered(syntax))
        return self._database.typed(Received, sql, scope=Scope(since=after))[0]
