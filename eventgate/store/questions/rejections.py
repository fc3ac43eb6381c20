"""The open rejections, without their payloads."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from eventgate.store.questions.parts import Questions, chosen
from eventgate.store.scope import Scope
from eventgate.store.selection import Selection

if TYPE_CHECKING:
    import pyarrow as pa

# A store has few distinct sets of reasons, so the sets are counted first and taken apart afterwards.
_KINDS = """
SELECT %(codes)s AS codes, o.owner, COUNT(*) AS records, MIN(o.received_at) AS oldest, MAX(o.received_at) AS newest,
  COUNTIF(%(overdue)s) AS overdue
FROM {open_rejections} AS o WHERE %(where)s GROUP BY 1, 2"""
_PAGE = """
SELECT o.record_id, o.event_id, o.reasons, o.owner, o.source, o.received_at, o.run_id
FROM {open_rejections} AS o WHERE %s ORDER BY o.received_at, o.record_id LIMIT %d OFFSET %d"""
_MISSING_EVIDENCE = """
SELECT COUNT(*) AS records FROM {open_rejections}
WHERE record_id IN (SELECT record_id FROM {rejection_facts} WHERE NOT has_evidence)
  AND record_id NOT IN (SELECT record_id FROM {resolution_facts} WHERE has_evidence)"""
_NAMELESS = "SELECT COUNT(*) AS records FROM {open_rejections} WHERE event_id IS NULL"
# Each set of reasons is sampled apart, so that ten records of a new fault show among a million of an old one.
_BY_REASONS = """
SELECT ARRAY_TO_STRING(reasons, ' ') AS codes, records, oldest, newest, ids, SUM(records) OVER () AS total
FROM (SELECT %s, COUNT(*) AS records, MIN(received_at) AS oldest, MAX(received_at) AS newest, %s AS ids
  FROM {open_rejections} AS o GROUP BY %s)
ORDER BY records DESC, codes LIMIT %d"""
_WITH_DETAILS = """
SELECT o.record_id, o.event_id, o.reasons, o.owner, o.source, o.received_at, o.run_id, o.details
FROM {open_rejections} AS o WHERE %s ORDER BY o.received_at, o.record_id"""

_NAMED = """
SELECT record_id, event_id, state, received_at FROM (%s) AS known
WHERE %s ORDER BY record_id = @text OR COALESCE(event_id = @text, FALSE) DESC,
  LOWER(record_id) = @lower OR COALESCE(LOWER(event_id) = @lower, FALSE) DESC, event_id, state, record_id LIMIT %d"""
_ANY_STATE = "SELECT record_id, event_id, state, received_at FROM {records}"
_OPEN_OR_RECENT = f"""
{_ANY_STATE} WHERE state != 'rejected'
UNION ALL SELECT record_id, event_id, 'rejected', received_at FROM {{open_rejections}}"""


class Named(NamedTuple):
    record_id: str
    event_id: str | None
    state: str
    received_at: datetime


class RejectionKind(NamedTuple):
    """The records that have one owner and one set of reasons."""

    codes: list[str]
    owner: str | None
    records: int
    oldest: datetime
    newest: datetime
    overdue: int


class OpenRejection(NamedTuple):
    record_id: str
    event_id: str | None
    reasons: list[str]
    owner: str | None
    source: str | None
    received_at: datetime
    run_id: str


class ReasonsSample(NamedTuple):
    """The records that have one set of reasons, and the ids of some of them."""

    codes: list[str]
    records: int
    oldest: datetime
    newest: datetime
    ids: list[str]


class Rejections(Questions):
    def kinds(
        self,
        selection: Selection,
        *,
        as_of: datetime | None,
        overdue_before: datetime | None,
        settled: Scope | None = None,
    ) -> list[RejectionKind]:
        syntax = self._database.syntax
        where, params = chosen(selection, syntax)
        overdue = f"o.received_at < {syntax.time(overdue_before)}" if overdue_before else "FALSE"
        codes = syntax.pick("o.reasons", "ARRAY_TO_STRING(o.reasons, ' ')")  # BigQuery cannot group by an array
        sql = _KINDS % {"codes": codes, "overdue": overdue, "where": where}
        rows = self._database.rows(sql, params, scope=settled or Scope(as_of, selection.since))
        return [RejectionKind(_codes(row.pop("codes")), **row) for row in rows]

    def page(
        self, selection: Selection, *, limit: int, offset: int, settled: Scope | None = None
    ) -> list[OpenRejection]:
        """Oldest first."""
        where, params = chosen(selection, self._database.syntax)
        sql = _PAGE % (where, limit, offset)
        return self._database.typed(OpenRejection, sql, params, scope=settled or Scope(since=selection.since))

    def named(self, text: str, *, whole: bool, limit: int, settled: Scope | None = None) -> list[Named]:
        """Records in any state whose record id or event id is this text, or holds it, in any case. The closest first.

        With `settled`, only the open ones are found of the days that have been settled.
        """
        test = "LOWER(%s) = @lower" if whole else "STRPOS(LOWER(%s), @lower) > 0"
        where = " OR ".join(test % name for name in ("record_id", "event_id"))
        sql = _NAMED % (_OPEN_OR_RECENT if settled else _ANY_STATE, where, limit)
        return self._database.typed(Named, sql, {"text": text, "lower": text.lower()}, scope=settled or Scope())

    def with_details(self, selection: Selection) -> Iterator["pa.Table"]:
        """All of them, oldest first: the columns of an OpenRejection, and `details`."""
        where, params = chosen(selection, self._database.syntax)
        return self._database.batches(_WITH_DETAILS % where, params, scope=Scope(since=selection.since))

    def exist(self, selection: Selection, *, as_of: datetime) -> bool:
        where, params = chosen(selection, self._database.syntax)
        sql = f"SELECT 1 AS found FROM {{open_rejections}} AS o WHERE {where} LIMIT 1"
        return bool(self._database.rows(sql, params, scope=Scope(as_of)))

    def without_evidence(self, scope: Scope) -> int:
        return self._database.count(_MISSING_EVIDENCE, scope=scope)

    def without_event_id(self, scope: Scope) -> int:
        return self._database.count(_NAMELESS, scope=scope)

    def sample(self, scope: Scope, *, sets: int, ids_of_each: int) -> tuple[list[ReasonsSample], int]:
        """The commonest sets of reasons, and the number of all open rejections."""
        pick = self._database.syntax.pick
        sql = _BY_REASONS % (
            pick("reasons", "ANY_VALUE(o.reasons) AS reasons"),
            pick(
                f"arg_min(record_id, hash(record_id), {ids_of_each})",
                f"ARRAY_AGG(record_id ORDER BY MD5(record_id) LIMIT {ids_of_each})",
            ),
            pick("reasons", "ARRAY_TO_STRING(o.reasons, ' ')"),
            sets,
        )
        rows = self._database.rows(sql, scope=scope)
        totals = [int(row.pop("total")) for row in rows]
        return [ReasonsSample(_codes(row.pop("codes")), **row) for row in rows], max(totals, default=0)


def _codes(codes: str | list[str]) -> list[str]:
    return codes.split() if isinstance(codes, str) else codes
