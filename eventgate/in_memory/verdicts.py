"""The steps of a run, on records that stay in memory."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from eventgate.checking.checks import check, checked_schema
from eventgate.checking.filled_fields import empty_fields, filled_fields
from eventgate.checking.rules.lookups import load_lookups
from eventgate.checking.slot_values import field_columns
from eventgate.contract import Contract
from eventgate.in_memory.batches import record_batches
from eventgate.judging.counts import Counts
from eventgate.judging.rows import rows_of, stamped, verdict_tables
from eventgate.judging.verdicts import judge
from eventgate.support import native
from eventgate.support.run_ids import new_run_id
from eventgate.support.secret import read_secret


def tables_and_counts(
    contract: Contract, given: Any, received_at: datetime
) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    read_secret(contract.secret)
    load_lookups(contract)
    run_id, counts, parts = new_run_id("gate"), Counts(), []
    for records, read_as in record_batches(contract, given, received_at):
        counts.received += len(records)
        parts.append(_checked_in_order(contract, records, read_as))
    parts = parts or [checked_schema(contract).empty_table()]
    verdicts = judge(contract, pa.concat_tables(parts))
    # A batch at a time, since an Arrow column holds 2 GB.
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    judged = [
        rows_of(contract, verdicts.slice(start, len(part)), run_id) for start, part in zip(starts, parts, strict=False)
    ]
    now, counts = datetime.now(UTC), sum((one.counts for one in judged), counts).checked()
    tables = {
        name: [stamped(table, one.rows[name], now) for one in judged]
        for name, table in verdict_tables(contract).items()
    }
    tables["accepted"] = [field_columns(contract, rows) for rows in tables["accepted"]]
    empty = empty_fields(contract, [filled_fields(contract, part) for part in parts if len(part)], counts.reasons)
    return {name: pa.concat_tables(rows) for name, rows in tables.items()}, _summary(run_id, counts, empty)


def _summary(run_id: str, counts: Counts, empty: list[str]) -> dict[str, Any]:
    """That of `run --json`, with no store and no files."""
    stored = {"durablyStored": False, "store": None, "limitExceeded": False}
    files: dict[str, Any] = {"files": [], "alreadyLoaded": [], "skippedRecords": 0, "advice": []}
    return {"runId": run_id, **counts.summary(), **stored, **files, "emptyFields": empty, "reader": native.name()}


def _checked_in_order(contract: Contract, records: pa.Table, read_as: str | None) -> pa.Table:
    checked = check(contract, records, read_as=read_as)
    positions = checked["line"].to_numpy()
    if (positions[1:] < positions[:-1]).any():
        checked = checked.take(positions.argsort())
    if read_as is None:
        return checked
    shared = pa.DictionaryArray.from_arrays(np.zeros(len(checked), np.int32), [read_as])
    return checked.set_column(checked.schema.get_field_index("read_as"), "read_as", shared)
