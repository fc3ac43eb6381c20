"""Rows of `resolutions`, and staging the rows of a change until it is committed."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.judging.tables import VARIANT, with_variant
from eventgate.store import Catalog, Rows
from eventgate.store.tables import RESOLUTIONS
from eventgate.support.staging import read_all, stage
from eventgate_ops.resolve.changes import Approval


def resolution_rows(records: pa.Table, state: str, approval: Approval, **others: Any) -> pa.Table:
    """Each column comes from `others` (an array, or one value for all), or else from `records`, or is null.

    The rows have a `variant` only if `others` has.
    """
    schema = (with_variant(RESOLUTIONS) if VARIANT in others else RESOLUTIONS).schema(stamped=False)
    given: Mapping[str, Any] = {
        **dict(zip(records.column_names, records.columns, strict=True)),
        "state": state,
        "reference": approval.reference,
        "actor": approval.actor,
        **others,
    }
    columns, first = [], pa.array(np.zeros(len(records), np.int32))
    for field in schema:
        value = given.get(field.name, [] if pa.types.is_list(field.type) else None)
        is_array = isinstance(value, pa.Array | pa.ChunkedArray)
        columns.append(value.cast(field.type) if is_array else pa.array([value], field.type).take(first))
    return pa.table(columns, schema=schema)


class StagedRows:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._files: dict[str, list[str]] = defaultdict(list)
        self._schemas: dict[str, pa.Schema] = {}
        self._days: set[datetime] = set()

    def add(self, table: str, rows: pa.Table) -> None:
        if len(rows):
            self._schemas[table] = rows.schema
            self._files[table].append(stage(self._folder, table, [rows]))
            if table == "resolutions":
                self._days.update(pc.floor_temporal(rows["received_at"], unit="day").unique().to_pylist())

    def readers(self, catalog: Catalog) -> dict[str, Rows]:
        """With the days that were resolved in, where `status` looks until the next settling."""
        due: dict[str, Rows] = {"settling_due": [{"day": day} for day in self._days]} if catalog.settled else {}
        return due | {
            table: pa.RecordBatchReader.from_batches(self._schemas[table], read_all(files))
            for table, files in self._files.items()
        }
