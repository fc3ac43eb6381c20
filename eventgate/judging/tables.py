"""The tables that verdicts and counts fill. A change here is a change of the store's FORMAT_VERSION."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from eventgate.support.column_types import JSON, ColumnType

if TYPE_CHECKING:
    import pyarrow as pa

TEXT, BYTES = ColumnType("string"), ColumnType("bytes")
COUNT, FLAG, TIME = ColumnType("integer"), ColumnType("boolean"), ColumnType("timestamp")
TEXTS = ColumnType("array", item=TEXT)


def _objects(**members: ColumnType) -> ColumnType:
    return ColumnType("array", item=ColumnType("object", members=tuple(members.items())))


DETAILS = _objects(code=TEXT, stage=TEXT, field=TEXT, message=TEXT, owner=TEXT)


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, ColumnType]
    stamp: str = "recorded_at"
    """When the row was written. A commit fills it in, and `--as-of` goes by it."""
    received: str | None = None
    """The time received, by which BigQuery partitions the table."""
    cluster: tuple[str, ...] = ()

    def schema(self, *, stamped: bool = True) -> "pa.Schema":
        import pyarrow as pa

        return pa.schema(
            [(name, type_.arrow()) for name, type_ in self.columns.items() if stamped or name != self.stamp]
        )


ACCEPTED = Table(
    "accepted",
    {
        "_extra": JSON,
        "_warnings": TEXTS,
        "_event_id": TEXT,
        "_record_id": TEXT,
        "_fingerprint": BYTES,
        "_received_at": TIME,
        "_judged_at": TIME,
        "_contract_version": COUNT,
        "_run_id": TEXT,
    },
    stamp="_judged_at",
    received="_received_at",
    cluster=("_event_id",),
)
"""The gate's own columns. `accepted_table` puts a contract's columns before them."""
DUPLICATES = Table(
    "duplicates",
    {"record_id": TEXT, "event_id": TEXT, "fingerprint": BYTES, "received_at": TIME, "judged_at": TIME, "run_id": TEXT},
    stamp="judged_at",
    received="received_at",
    cluster=("event_id",),
)
# What a judging says of a rejected record. A replay that fails again says it anew, in `resolutions`.
FINDINGS = {
    "event_id": TEXT,
    "fingerprint": BYTES,
    "event_time": TIME,
    "reasons": TEXTS,
    "details": DETAILS,
    "owner": TEXT,
    "contract_version": COUNT,
}
REJECTIONS = Table(
    "rejections",
    {
        "record_id": TEXT,
        **FINDINGS,
        "payload": BYTES,
        "payload_sha256": TEXT,
        "payload_uri": TEXT,  # where a payload that is too large for a row is kept
        "attributes": JSON,
        "source": TEXT,
        "read_as": JSON,
        "received_at": TIME,
        "judged_at": TIME,
        "run_id": TEXT,
    },
    stamp="judged_at",
    received="received_at",
    cluster=("owner", "event_id"),
)
EVIDENCE = ("payload", "attributes", "read_as")
"""The columns of `rejections` that hold raw input, which a secret seals."""
VARIANT = "variant"
"""The case that a rejected record was judged by. Only a store whose contract has had variants has this column."""
METRICS = Table(
    "metrics",
    {
        "run_id": TEXT,
        "window_start": TIME,
        "window_end": TIME,
        "revision": COUNT,
        **dict.fromkeys(("received", "accepted", "duplicates", "rejected", "redelivered", "write_failures"), COUNT),
        "reasons": _objects(code=TEXT, records=COUNT),
        "recorded_at": TIME,
    },
    received="window_start",
    cluster=("run_id",),
)


def with_variant(table: Table) -> Table:
    return replace(table, columns={**table.columns, VARIANT: TEXT})


def accepted_table(columns: Mapping[str, ColumnType], cluster: tuple[str, ...] = ()) -> Table:
    return replace(ACCEPTED, columns={**columns, **ACCEPTED.columns}, cluster=cluster or ACCEPTED.cluster)
