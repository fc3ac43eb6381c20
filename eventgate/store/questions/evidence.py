"""What is kept of records as they were received.

Rows *with evidence* have `payload`, `payload_uri`, `attributes`, `read_as`, the latest `correction`, and `no_payload`.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from eventgate.judging.tables import EVIDENCE
from eventgate.store.questions.parts import (
    EVIDENCE_COLUMNS,
    Questions,
    chosen,
    days_of,
    days_with,
    days_with_open_evidence,
    evidence_joins,
)
from eventgate.store.scope import Scope
from eventgate.store.selection import Selection
from eventgate.support.secret import NoSecret

# The record itself has the first place, and then those that say most: the accepted one, and the open ones. Copies and
# invalid records give way to the first record of each value, so that no number of them hides a difference.
_GROUP = """
WITH placed AS (
  SELECT *, COUNT(*) OVER () AS group_size, COUNT(fingerprint) OVER (PARTITION BY fingerprint) AS of_value,
    CASE WHEN record_id = @id THEN 0 WHEN state = 'accepted' THEN 1 WHEN state = 'rejected' THEN 2 ELSE 3 END AS place
  FROM {records} WHERE record_id = @id OR event_id = @event
), ranked AS (
  SELECT *, CASE WHEN place = 0 THEN 0 WHEN fingerprint IS NULL THEN 2
    WHEN ROW_NUMBER() OVER (PARTITION BY fingerprint ORDER BY place, record_id) = 1 OR place = 1 THEN 1
    ELSE 3 END AS turn FROM placed
), members AS (SELECT * FROM ranked ORDER BY turn, place, record_id LIMIT %d)
SELECT o.record_id, o.event_id, o.state, o.fingerprint, o.received_at, o.run_id, o.group_size, o.of_value, o.place,
  j.source, j.payload_sha256, j.contract_version, j.reasons, j.details, j.owner, %s
FROM members AS o %s"""
_OPEN = "SELECT record_id, reasons, details, owner FROM {open_rejections} WHERE record_id = @id OR event_id = @event"
_WITH_EVIDENCE = """
SELECT received_at FROM {rejection_facts} WHERE record_id = @id OR event_id = @event
UNION ALL SELECT received_at FROM {resolution_facts} WHERE record_id = @id OR event_id = @event"""
_STORED = """
SELECT * FROM {accepted} WHERE _event_id = @event
QUALIFY ROW_NUMBER() OVER (PARTITION BY _fingerprint ORDER BY _record_id != @id, _judged_at) = 1"""
_RESOLUTIONS = """
SELECT s.state, s.reasons, s.contract_version, s.reference, s.actor, s.resolved_at, a.note,
  s.correction IS NOT NULL AS corrected
FROM {resolutions} AS s LEFT JOIN {audit} AS a ON a.reference = s.reference AND a.recorded_at = s.resolved_at
WHERE s.record_id = @id ORDER BY s.resolved_at"""
_SAMPLE = """
SELECT record_id, payload, attributes, read_as, received_at FROM {rejections}
WHERE record_id IN (SELECT record_id FROM {wanted}) AND payload IS NOT NULL
QUALIFY SUM(OCTET_LENGTH(payload)) OVER (ORDER BY MD5(record_id)) - OCTET_LENGTH(payload) <= %d"""


class Findings(NamedTuple):
    """Why a record is open now."""

    record_id: str
    reasons: list[str]
    details: list[dict[str, str | None]]
    owner: str | None


class Resolution(NamedTuple):
    state: str
    reasons: list[str]
    contract_version: int | None
    reference: str
    actor: str
    resolved_at: datetime
    note: str | None
    corrected: bool


class RecordFile(NamedTuple):
    """All that the store has on one record."""

    group: pa.Table
    """It and others of its event, with evidence, their first findings, `group_size`, and a `place` to sort by.

    `of_value` is the number of records with a row's value, or 0 if it is invalid.
    """
    findings: dict[str, Findings]
    """Of those that are open, by record id."""
    accepted: dict[bytes, dict[str, Any]]
    """A row of `accepted` for each value of the event, by fingerprint."""
    resolutions: list[Resolution]
    """The record's own, oldest first."""


class Payload(NamedTuple):
    record_id: str
    payload: bytes | None
    attributes: str | None
    read_as: str | None
    received_at: datetime


class Evidence(Questions):
    def of_record(self, record_id: str, *, peers: int, scope: Scope | None = None) -> RecordFile | None:
        database, scope = self._database, scope or Scope()
        found = database.rows("SELECT event_id FROM {records} WHERE record_id = @id", {"id": record_id}, scope=scope)
        if not found:
            return None
        params = {"id": record_id, "event": found[0]["event_id"]}
        findings = database.typed(Findings, f"{_OPEN} ORDER BY record_id != @id LIMIT 1000", params, scope=scope)
        joins = evidence_joins(database, days_with(database, _WITH_EVIDENCE, params, scope))
        return RecordFile(
            database.arrow(_GROUP % (peers + 1, EVIDENCE_COLUMNS, joins), params, scope=scope),
            {one.record_id: one for one in findings},
            {row["_fingerprint"]: row for row in database.rows(_STORED, params, scope=scope)},
            database.typed(Resolution, _RESOLUTIONS, params, scope=scope),
        )

    def of_records(self, records: pa.Table) -> Iterator[pa.Table]:
        """`record_id` with evidence, for a few records in any state, given by `record_id` and `received_at`."""
        database = self._database
        joins = evidence_joins(database, days_of(database, records).days)
        sql = f"SELECT o.record_id, {EVIDENCE_COLUMNS} FROM {{wanted}} AS o {joins}"
        return database.batches(sql, tables={"wanted": records.select(["record_id"])}, long_rows=True)

    def accepted_rows(self, records: pa.Table) -> dict[bytes, dict[str, Any]]:
        """Their rows of `accepted`, by fingerprint."""
        sql = "SELECT * FROM {accepted} WHERE _record_id IN (SELECT record_id FROM {wanted})"
        wanted, scope = {"wanted": records.select(["record_id"])}, days_of(self._database, records)
        return {row["_fingerprint"]: row for row in self._database.rows(sql, tables=wanted, scope=scope)}

    def of_selection(self, selection: Selection) -> Iterator[pa.Table]:
        """Open rejections with evidence, oldest first: `record_id`, `event_id` and `reasons`."""
        database = self._database
        where, params = chosen(selection, database.syntax)
        scope = Scope(since=selection.since)
        joins = evidence_joins(database, days_with_open_evidence(database, scope))
        sql = f"""
SELECT o.record_id, o.event_id, o.reasons, {EVIDENCE_COLUMNS}
FROM {{open_rejections}} AS o {joins} WHERE {where} ORDER BY o.received_at, o.record_id"""
        return database.batches(sql, params, scope=scope, long_rows=True)

    def payload(self, record_id: str, scope: Scope, secret: NoSecret) -> Payload | None:
        """None unless the record was rejected."""
        sql = "SELECT record_id, payload, attributes, read_as, received_at FROM {rejections} WHERE record_id = @id"
        return next(_payloads(self._database.arrow(sql, {"id": record_id}, scope=scope), secret), None)

    def sample(self, record_ids: Sequence[str], scope: Scope, secret: NoSecret, *, max_bytes: int) -> list[Payload]:
        """As many of these records as have a payload and fit, each once."""
        wanted = {"wanted": pa.table({"record_id": pa.array(record_ids, pa.string())})}
        if not record_ids:
            return []
        rows = self._database.arrow(_SAMPLE % max_bytes, tables=wanted, scope=scope)
        return list({one.record_id: one for one in _payloads(rows, secret)}.values())


def _payloads(rows: pa.Table, secret: NoSecret) -> Iterator[Payload]:
    return (Payload(**row) for row in secret.unseal_columns(rows, *EVIDENCE).to_pylist())
