"""Every table, defined once for both stores. A change here is a change of FORMAT_VERSION."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from eventgate.column_types import ColumnType

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1

TEXT, JSON, BYTES = ColumnType("string"), ColumnType("json"), ColumnType("bytes")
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

RESOLUTIONS = Table(
    "resolutions",
    {
        "record_id": TEXT,
        "state": TEXT,  # accepted, duplicate, rejected or discarded
        **FINDINGS,
        "correction": BYTES,  # the payload that was judged in place of the original
        "received_at": TIME,  # this and the run are the record's own, so that a state needs no join
        "run_id": TEXT,
        "source": TEXT,  # these three too, if a replay rejected it again
        "payload_sha256": TEXT,
        "judged_at": TIME,
        "reference": TEXT,
        "actor": TEXT,
        "resolved_at": TIME,
    },
    stamp="resolved_at",
    received="received_at",
    cluster=("record_id",),
)

AUDIT = Table(
    "audit", {"action": TEXT, "reference": TEXT, "actor": TEXT, "note": TEXT, "detail": JSON, "recorded_at": TIME}
)

RUNS = Table(
    "runs",
    {
        "run_id": TEXT,
        "kind": TEXT,
        "state": TEXT,  # a run has a row for each change of state
        "attempt": COUNT,
        "error": TEXT,
        "detail": JSON,
        "started_at": TIME,
        "recorded_at": TIME,
    },
)

FILES = Table("files", {"sha256": TEXT, "name": TEXT, "size": COUNT, "run_id": TEXT, "recorded_at": TIME})

CONTRACTS = Table(
    "contracts",
    {
        "name": TEXT,
        "version": COUNT,
        "hash": TEXT,
        "text": TEXT,
        "origin": TEXT,
        "includes": JSON,
        "stored_as": JSON,  # the contract's columns, and the columns of `accepted` that hold them
        "active": FLAG,  # the views follow the latest row that has this
        "recorded_at": TIME,
    },
)

STORE_HEAD = Table(
    "store_head",
    {"format_version": COUNT, "fingerprint": TEXT, "head": COUNT, "commit_id": TEXT, "recorded_at": TIME},
)

FIXED_TABLES = (DUPLICATES, REJECTIONS, METRICS, RESOLUTIONS, AUDIT, RUNS, FILES, CONTRACTS, STORE_HEAD)


def accepted_table(columns: Mapping[str, ColumnType], cluster: tuple[str, ...] = ()) -> Table:
    return replace(ACCEPTED, columns={**columns, **ACCEPTED.columns}, cluster=cluster or ACCEPTED.cluster)
