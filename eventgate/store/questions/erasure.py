"""Wherever a person's data can lie, and the clearing of it. No query here holds the values that are looked for."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile

import pyarrow as pa

from eventgate.fields import Field
from eventgate.formats.payloads.read_as import DECODED
from eventgate.judging.tables import ACCEPTED, REJECTIONS, Table
from eventgate.store.catalog import Catalog, Holder
from eventgate.store.database import Query
from eventgate.store.questions.parts import Questions
from eventgate.store.questions.settled_layout import leftovers
from eventgate.store.settled_tables import FOR_CONSUMERS
from eventgate.store.views import held_sql
from eventgate.support.arrays import flat

_HOLDS_EVIDENCE = "(payload IS NOT NULL OR payload_uri IS NOT NULL OR attributes IS NOT NULL)"
_PAYLOADS = f"SELECT record_id, payload, payload_uri, attributes, read_as FROM {{rejections}} WHERE {_HOLDS_EVIDENCE}"
_CORRECTIONS = f"""
SELECT record_id, correction AS payload, CAST(NULL AS STRING) AS payload_uri, CAST(NULL AS STRING) AS attributes,
  '{DECODED}' AS read_as FROM {{resolutions}} WHERE correction IS NOT NULL"""
_EXPIRED = f"""
SELECT record_id FROM {{latest_resolutions}} WHERE state != 'rejected' AND resolved_at < @cutoff AND record_id IN (
  SELECT record_id FROM {{rejections}} WHERE {_HOLDS_EVIDENCE}
  UNION ALL SELECT record_id FROM {{resolutions}} WHERE correction IS NOT NULL)"""
_MATCHED = "IN (SELECT record_id FROM {matched})"
_OF_A_JOB = "IN (SELECT run_id FROM {runs} WHERE kind = 'dataflow')"
_BUFFERED = f"""
SELECT record_id, MAX(judged_at) AS judged_at FROM {{verdicts}}
WHERE judged_at > @recent AND state != 'duplicate' AND record_id {_MATCHED} AND run_id {_OF_A_JOB}
GROUP BY record_id ORDER BY record_id"""
_FILES = f"SELECT DISTINCT payload_uri FROM {{rejections}} WHERE payload_uri IS NOT NULL AND record_id {_MATCHED}"


class Erasure(Questions):
    def accepted_rows(self, catalog: Catalog, holders: Sequence[Holder]) -> Iterator[pa.Table]:
        """`_record_id`, `_extra` and then a column for each of the holders, of all of `accepted`."""
        syntax = self._database.syntax
        values = "".join(f", {held_sql(catalog, held, syntax)} AS held_{at}" for at, held in enumerate(holders))
        return self._database.batches(f"SELECT _record_id, _extra{values} FROM {{accepted}} AS a", long_rows=True)

    def payloads(self) -> Iterator[pa.Table]:
        """`record_id`, `payload`, `payload_uri`, `attributes` and `read_as`, of every rejection and correction."""
        for sql in (_PAYLOADS, _CORRECTIONS):
            yield from self._database.batches(sql, long_rows=True)

    def resolved_before(self, cutoff: datetime) -> pa.Array:
        """The ids of such records that still have evidence."""
        return flat(self._database.arrow(_EXPIRED, {"cutoff": cutoff})[0]).cast(pa.string())

    def locked_until(self, record_ids: pa.Array) -> dict[str, datetime]:
        """Those of the records whose rows cannot be changed yet."""
        wait = self._database.capabilities.streaming_buffer
        if not wait:
            return {}
        rows = self._database.rows(_BUFFERED, {"recent": datetime.now(UTC) - wait}, tables=_matched(record_ids))
        return {row["record_id"]: row["judged_at"] + wait for row in rows}

    def payload_files(self, record_ids: pa.Array) -> list[str]:
        return sorted(row["payload_uri"] for row in self._database.rows(_FILES, tables=_matched(record_ids)))

    def files_in_use(self, files: list[str]) -> set[str]:
        """Those that some rejection still refers to."""
        sql = "SELECT payload_uri FROM {rejections} WHERE payload_uri IN (SELECT uri FROM {files_of})"
        return {row["payload_uri"] for row in self._database.rows(sql, tables={"files_of": pa.table({"uri": files})})}

    def clearing(self, catalog: Catalog, record_ids: pa.Array, hides: Callable[[Field], bool] | None) -> list[Query]:
        """The statements that clear these records' evidence and, given `hides`, their unknown keys and such fields."""
        times = (version.contract.event_time for version in catalog.versions)
        time = ", event_time = NULL" if hides and any(field and hides(field) for field in times) else ""
        # `read_as` holds the values that came from a file's folders.
        evidence = "payload = NULL, payload_uri = NULL, attributes = NULL, read_as = NULL"
        updates = [
            f"UPDATE {{rejections}} SET {evidence}{time} WHERE record_id {_MATCHED}{self._unbuffered(REJECTIONS)}",
            f"UPDATE {{resolutions}} SET correction = NULL{time} WHERE record_id {_MATCHED}",
        ]
        if hides:
            cleared = ", ".join(["_extra = NULL", *self._cleared(catalog, hides)])
            updates.append(f"UPDATE {{accepted}} SET {cleared} WHERE _record_id {_MATCHED}{self._unbuffered(ACCEPTED)}")
        if hides and catalog.settled:
            updates += self._clearing_settled(catalog, hides, time)
        return [Query(sql, tables=_matched(record_ids)) for sql in updates]

    def _unbuffered(self, table: Table) -> str:
        """BigQuery refuses a whole update if its filter lets through a row of the streaming buffer."""
        if not (wait := self._database.capabilities.streaming_buffer):
            return ""
        run_id = "run_id" if "run_id" in table.columns else "_run_id"
        recent = self._database.syntax.time(datetime.now(UTC) - wait)
        return f" AND ({table.stamp} <= {recent} OR {run_id} NOT {_OF_A_JOB})"

    def _cleared(self, catalog: Catalog, hides: Callable[[Field], bool]) -> Iterator[str]:
        """A column that cases share is cleared only for those in which it is hidden."""
        quote, no_array = self._database.syntax.quote, "NULL" if self._database.capabilities.keeps_null_arrays else "[]"
        hidden: dict[str, list[Holder]] = {}
        for held in catalog.all_holders:
            if hides(held.field):
                hidden.setdefault(held.column, []).append(held)
        for column, holders in hidden.items():
            value = no_array if holders[0].field.is_array else "NULL"
            if holders[0].case and catalog.case_column:
                cases = ", ".join(f"'{held.case}'" for held in holders)
                value = f"CASE WHEN {quote(catalog.case_column)} IN ({cases}) THEN {value} ELSE {quote(column)} END"
            yield f"{quote(column)} = {value}"

    def _clearing_settled(self, catalog: Catalog, hides: Callable[[Field], bool], time: str) -> Iterator[str]:
        """By the columns that the tables have, which are an earlier version's until the next settling."""
        database = self._database
        hidden = {held.field.column.lower() for held in catalog.all_holders if hides(held.field)}
        for table in (*FOR_CONSUMERS, *leftovers(database)):
            if columns := database.columns(table):
                cleared = [  # the gate's own begin at `_disputed`, and a later version may have taken one's name
                    f"{database.syntax.quote(name)} = {'[]' if type_.startswith('ARRAY') else 'NULL'}"
                    for name, type_ in takewhile(lambda column: column[0] != "_disputed", columns.items())
                    if name.lower() in hidden or name == "_extra"
                ]
                yield f"UPDATE {{{table}}} SET {', '.join(cleared)} WHERE _record_id {_MATCHED}"
        if time:
            yield f"UPDATE {{settled_rejections}} SET event_time = NULL WHERE record_id {_MATCHED}"
        yield f"""
INSERT INTO {{settling_due}} (record_id, event_id, recorded_at)
SELECT _record_id, _event_id, CURRENT_TIMESTAMP FROM {{accepted}} WHERE _record_id {_MATCHED}"""


def _matched(record_ids: pa.Array) -> dict[str, pa.Table]:
    return {"matched": pa.table({"record_id": record_ids})}
