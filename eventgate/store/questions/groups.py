"""Whole event groups, for replay and discard.

*Open records* come in pieces, with evidence (see `evidence`) and `record_id`, `event_id`, `fingerprint`, `received_at`,
`run_id`, `reasons`, `owner`, `source`, `payload_sha256`, `judged_at`, and `asked_for` unless only their event was.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from eventgate.formats.records import TIME
from eventgate.store.questions.nearby import Near, Nearby
from eventgate.store.questions.parts import EVIDENCE_COLUMNS, Questions, chosen, days_with_open_evidence, evidence_joins
from eventgate.store.selection import Selection

# Every record of the chosen records' events, since the digest has to notice a change in any of them. A duplicate goes
# with the record that it copies, unless an accepted record that stays has the same value.
_FATES = """
WITH chosen AS (%s), members AS (
  SELECT r.*, r.record_id IN (SELECT record_id FROM chosen) AS is_chosen FROM {records} AS r
  WHERE %s AND r.state != 'discarded' AND (r.record_id IN (SELECT record_id FROM chosen)
    OR r.event_id IN (SELECT event_id FROM chosen WHERE event_id IS NOT NULL))
), fates AS (
  SELECT event_id, fingerprint, COUNTIF(is_chosen AND state != 'duplicate') AS going,
    COUNTIF(NOT is_chosen AND state = 'accepted') AS staying
  FROM members WHERE fingerprint IS NOT NULL GROUP BY event_id, fingerprint
)
SELECT m.record_id, m.event_id, m.state, m.fingerprint, m.received_at, m.run_id,
  m.is_chosen OR (m.state = 'duplicate' AND f.going > 0 AND f.staying = 0) AS goes,
  m.overlap AND m.event_id IN (SELECT event_id FROM members WHERE is_chosen AND state = 'accepted') AS next_in_line
FROM members AS m LEFT JOIN fates AS f ON f.event_id = m.event_id AND f.fingerprint = m.fingerprint"""
_FEW = 200
SETTLED = pa.schema(
    [
        ("record_id", pa.string()),
        ("event_id", pa.string()),
        ("fingerprint", pa.binary()),
        ("state", pa.string()),
        ("received_at", TIME),
        ("run_id", pa.string()),
    ]
)
_SETTLED = f"""
SELECT {", ".join(SETTLED.names)} FROM {{records}}
WHERE state IN ('accepted', 'duplicate') AND event_id IN (SELECT event_id FROM {{wanted}})"""


class Groups(Questions):
    def open_with(self, selection: Selection) -> Iterator[pa.Table]:
        """The selected open records, and the other open records of their events."""
        database = self._database
        asked, params = chosen(selection, database.syntax)
        if selection == Selection():
            return self._open(asked, asked, params)
        where = _whole_groups(asked)
        # With a list of a few ids, DuckDB need not read every payload.
        if (selection.records or selection.events) and database.syntax.dialect == "duckdb":
            sql = f"SELECT o.record_id FROM {{open_rejections}} AS o WHERE {where} LIMIT {_FEW + 1}"
            if 0 < len(found := database.rows(sql, params)) <= _FEW:
                ids = {f"found_{place}": row["record_id"] for place, row in enumerate(found)}
                where, params = f"o.record_id IN ({', '.join(f'@{name}' for name in ids)})", params | ids
        return self._open(where, asked, params)

    def open_with_records(self, record_ids: pa.Table) -> Iterator[pa.Table]:
        """As `open_with`, for any number of ids in the one column `record_id`."""
        asked = "o.record_id IN (SELECT record_id FROM {named})"
        return self._open(_whole_groups(asked), asked, {}, named=record_ids)

    def open_of_events(self, event_ids: pa.Table) -> Iterator[pa.Table]:
        """The open records of the ids in the one column `event_id`."""
        with Nearby(self._database).events(event_ids) as near:
            yield from self._open("o.event_id IN (SELECT event_id FROM {wanted})", "FALSE", {}, near)

    def _open(
        self, where: str, asked: str, params: dict[str, Any], near: Near | None = None, **tables: pa.Table
    ) -> Iterator[pa.Table]:
        database, near = self._database, near or Nearby(self._database).current
        joins = evidence_joins(database, days_with_open_evidence(database, near.scope))
        sql = f"""
SELECT o.record_id, o.event_id, o.fingerprint, o.received_at, o.run_id, j.source, j.payload_sha256, j.judged_at,
  o.reasons, o.owner, ({asked}) AS asked_for, {EVIDENCE_COLUMNS}
FROM {{open_rejections}} AS o {joins} WHERE {near.whole("o")} AND ({where})"""
        return database.batches(sql, params, long_rows=True, **near.options(**tables))

    def settled_of_events(self, event_ids: pa.Table | pa.RecordBatchReader) -> Iterator[pa.Table]:
        """SETTLED rows: the accepted records and the duplicates of the ids in the one column `event_id`."""
        with Nearby(self._database).events(event_ids) as near:
            yield from (piece.cast(SETTLED) for piece in self._database.batches(_SETTLED, **near.options()))

    def fates(self, selection: Selection) -> Iterator[pa.Table]:
        """What a discard would do to each record of the selected ones' events.

        Beside its keys and `state`, a record has `goes`, and `next_in_line` if it would stand for its event instead.
        Only a record named by its id can be selected without being an open rejection.
        """
        database = self._database
        where, params = chosen(selection, database.syntax)
        by_id = selection.records and replace(selection, reasons=(), owners=(), search="") == selection
        source = "{records}" if by_id else "{open_rejections}"
        live = " AND o.state != 'discarded'" if by_id else ""
        around = Nearby(database).current
        selected = f"SELECT o.record_id, o.event_id FROM {source} AS o WHERE {around.whole('o')} AND {where}{live}"
        near = "TRUE"
        if len(selection.records) == 1 and database.syntax.dialect == "duckdb":
            # DuckDB looks one value up many times faster than it joins.
            for row in database.rows(selected, params):
                name = "record_id" if row["event_id"] is None else "event_id"
                near, params = f"r.{name} = @near", params | {"near": row[name]}
        return database.batches(_FATES % (selected, near), params, **around.options())


def _whole_groups(where: str) -> str:
    return f"({where}) OR o.event_id IN (SELECT o.event_id FROM {{open_rejections}} AS o WHERE {where})"
