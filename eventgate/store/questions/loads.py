"""The files that runs have loaded."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from eventgate.formats.records import FILE_ID_LENGTH
from eventgate.store.questions.parts import Questions
from eventgate.store.scope import Scope

_FILES = """
SELECT sha256, name, size, run_id FROM {files}
WHERE sha256 IN (SELECT item FROM {hashes}) OR name IN (SELECT item FROM {names})"""
_DETAILS = "SELECT run_id, detail FROM {runs} WHERE state = 'succeeded' AND run_id IN (SELECT item FROM {wanted})"
_STARTED = "SELECT MIN(started_at) AS started_at FROM {runs} WHERE run_id IN (SELECT item FROM {wanted})"
_RECORDS = f"""
SELECT beginning, COUNT(*) AS records, COUNTIF(state = 'rejected') AS still_open
FROM (SELECT SUBSTR(record_id, 1, {FILE_ID_LENGTH + 1}) AS beginning, state FROM {{records}}) AS r
WHERE beginning IN (SELECT item FROM {{beginnings}}) GROUP BY beginning"""
_MESSAGES = """
SELECT run_id, COUNT(*) AS records, COUNTIF(state = 'rejected') AS still_open
FROM {records} WHERE run_id IN (SELECT item FROM {wanted}) GROUP BY run_id"""


class Load(NamedTuple):
    sha256: str
    name: str
    size: int
    run_id: str
    path: str | None
    """None for a load by the first release, which kept only the name."""
    continues: str | None
    """The hash of the earlier load that this log had grown from."""
    envelope: bool = False
    """It was read as Pub/Sub messages."""


class FileRecords(NamedTuple):
    run_id: str
    records: int
    still_open: int


class Loads(Questions):
    def of(self, hashes: Collection[str], names: Collection[str] = ()) -> dict[str, Load]:
        """By hash: those with one of these contents or names."""
        database = self._database
        tables = {"hashes": _items(hashes), "names": _items(names)}
        rows = database.rows(_FILES, tables=tables)
        runs = {"wanted": _items({row["run_id"] for row in rows})}
        recorded = database.rows(_DETAILS, tables=runs) if rows else ()
        details = {run["run_id"]: json.loads(run["detail"] or "{}") for run in recorded}
        loads = (_load(row, details.get(row["run_id"], {})) for row in rows)
        return {load.sha256: load for load in sorted(loads, key=lambda load: load.envelope)}

    def records(self, hashes: Collection[str]) -> dict[str, FileRecords]:
        """By hash, each with the records of the loads that it continues."""
        loads = self.of(hashes, {load.name for load in self.of(hashes).values()})
        messages = self._of_messages([loads[one] for one in hashes if loads[one].envelope], loads)
        if not (hashes := [one for one in hashes if not loads[one].envelope]):
            return messages

        def beginnings(one: str | None) -> Iterator[str]:
            while one:
                yield f"{one[:FILE_ID_LENGTH]}-"
                one = loads[one].continues

        wanted = _items({beginning for one in hashes for beginning in beginnings(one)})
        runs = {"wanted": _items({load.run_id for load in loads.values()})}
        scope = Scope(since=self._database.count(_STARTED, tables=runs))  # a run's records are received at its start
        found = self._database.rows(_RECORDS, tables={"beginnings": wanted}, scope=scope)
        rows = {row["beginning"]: row for row in found}

        def total(one: str, column: str) -> int:
            return sum(rows[beginning][column] for beginning in beginnings(one) if beginning in rows)

        return messages | {
            one: FileRecords(loads[one].run_id, total(one, "records"), total(one, "still_open")) for one in hashes
        }

    def _of_messages(self, wanted: list[Load], loads: dict[str, Load]) -> dict[str, FileRecords]:
        """A message's id does not name its file, so all the records of a run count for one of its files."""
        counted_for: dict[str, Load] = {}
        for load in wanted:
            one: Load | None = load
            while one:
                counted_for.setdefault(one.run_id, load)
                one = loads[one.continues] if one.continues else None
        rows = self._database.rows(_MESSAGES, tables={"wanted": _items(counted_for)}) if wanted else []

        def total(load: Load, column: str) -> int:
            return sum(row[column] for row in rows if counted_for[row["run_id"]] is load)

        return {one.sha256: FileRecords(one.run_id, total(one, "records"), total(one, "still_open")) for one in wanted}


def _load(row: dict[str, Any], detail: dict[str, Any]) -> Load:
    source = detail.get("sources", {}).get(row["sha256"], {"path": None, "continues": None})
    return Load(**row, **source, envelope="envelope" in detail)


def _items(texts: Collection[str]) -> pa.Table:
    return pa.table({"item": pa.array(list(texts), pa.string())})
