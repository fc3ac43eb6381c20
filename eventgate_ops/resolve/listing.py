"""The first few of any number of records, for a result to name."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate_ops.render.masking import Masking

LISTED = 100
"""A result counts every record, and names this many of each kind."""
KEYS = ["record_id", "event_id", "fingerprint", "received_at"]


class Listing:
    """In order of `first_by`, if given, and then of record id, however the records are split."""

    def __init__(self, *first_by: str) -> None:
        self._order = [*first_by, "record_id"]
        self.rows: list[dict[str, Any]] = []

    def add(self, records: pa.Table, **facts: pa.Array | pa.ChunkedArray) -> None:
        """`records` have the KEYS. `facts` are by their names in the result."""
        if len(records):
            table = pa.table({key: records[key] for key in KEYS} | facts)
            first = table.take(pc.select_k_unstable(table, LISTED, [(name, "ascending") for name in self._order]))
            rows = [*self.rows, *first.to_pylist()]
            self.rows = sorted(rows, key=lambda row: [row[name] for name in self._order])[:LISTED]

    def named(self, masking: Masking) -> list[dict[str, Any]]:
        return [
            {"recordId": row["record_id"], "eventId": masking.event_id(row["event_id"])}
            | {name: fact for name, fact in row.items() if name not in KEYS}
            for row in self.rows
        ]
