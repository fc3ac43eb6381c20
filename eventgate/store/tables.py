"""The tables of operations, beside those in `judging.tables`. A change here is a change of FORMAT_VERSION."""

from eventgate.judging.tables import BYTES, COUNT, DUPLICATES, FINDINGS, FLAG, METRICS, REJECTIONS, TEXT, TIME, Table
from eventgate.support.column_types import JSON

FORMAT_VERSION = 1
"""Of a new store. See also `settled_tables`."""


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

SECRET_CHECK = "secret_check"
"""A column of `contracts`, once a version has a secret. It tells that secret from another, and says nothing of it."""

STORE_HEAD = Table(
    "store_head",
    {"format_version": COUNT, "fingerprint": TEXT, "head": COUNT, "commit_id": TEXT, "recorded_at": TIME},
)

FIXED_TABLES = (DUPLICATES, REJECTIONS, METRICS, RESOLUTIONS, AUDIT, RUNS, FILES, CONTRACTS, STORE_HEAD)
