"""Check, read the history and judge. Each step can be repeated, and hands on only the names of staged files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.batch.bookmarks import payloads_of, with_bookmarks, worth_bookmarks
from eventgate.batch.job import FileRun
from eventgate.batch.plan import Plan
from eventgate.batch.redeliveries import Redeliveries, find_redeliveries
from eventgate.batch.staged_verdicts import StagedVerdicts, stage_verdicts
from eventgate.checking.checks import check, checked_schema
from eventgate.checking.filled_fields import filled_fields
from eventgate.formats.files import Split
from eventgate.formats.files.reading import read_records_and_settings, read_records_and_starts
from eventgate.judging.rows import rows_of
from eventgate.judging.second_look import Precedents, contested_events
from eventgate.judging.shards import split_by_shard
from eventgate.judging.verdicts import HISTORY, judge
from eventgate.store import Catalog
from eventgate.support.arrays import Mask
from eventgate.support.staging import read_all, read_shard, stage

_SLICE_BYTES = 128 << 20
_EVENT_IDS = pa.schema([HISTORY.field("event_id")])


@dataclass(frozen=True)
class Checked:
    """One split's records, checked and staged by shard."""

    received: int
    skipped: int
    location: str
    read_as: str | None
    """Kept here, and not with each staged record."""
    bookmarks_in: Split | None
    """The split, if the payloads of its valid records were left there."""
    filled: Mapping[str, bool]
    """Whether any record has a value, for each field that may be null and that some record could have had."""


@dataclass(frozen=True)
class StoredHistory:
    """What the store knows of this run's events, as of one head or later."""

    catalog: Catalog
    splits: tuple[Checked, ...]
    history: tuple[str, ...] = ()
    precedents: tuple[str, ...] = ()
    redeliveries: Redeliveries = field(default_factory=Redeliveries)

    @property
    def received(self) -> int:
        return sum(split.received for split in self.splits)

    @property
    def locations(self) -> list[str]:
        return [split.location for split in self.splits]


def check_split(job: FileRun, split: Split, shards: int) -> Checked:
    read_as = line_starts = bookmarks_in = None
    if split.kind == "lines" and not (split.envelope or split.partitions):
        records, line_starts = read_records_and_starts(split, received_at=job.started_at)
    else:
        records, read_as = read_records_and_settings(split, received_at=job.started_at)
    skipped = int(records["line"].to_numpy().searchsorted(split.new_from)) if split.new_from else 0
    records = records.slice(skipped)
    checked = check(job.contract, records, read_as=read_as)
    if line_starts is not None and worth_bookmarks(split, len(records)):
        checked, bookmarks_in = with_bookmarks(checked, split, line_starts), split
    keys = checked["event_id"]
    by_shard = split_by_shard(checked, pc.coalesce(keys, checked["record_id"]) if keys.null_count else keys, shards)
    location = stage(job.staging, "checked", by_shard, job.secret)
    return Checked(len(records), skipped, location, read_as, bookmarks_in, filled_fields(job.contract, checked))


def event_ids(job: FileRun, splits: Sequence[Checked]) -> Iterator[pa.RecordBatch]:
    columns = [checked_schema(job.contract).get_field_index("event_id")]
    return read_all((split.location for split in splits), columns, job.secret)


def read_history(job: FileRun, plan: Plan, splits: Sequence[Checked], only: pa.Array | None = None) -> StoredHistory:
    """Reads the store once for the whole run, or for `only` some events, so that workers never hold its lock."""

    def sharded(step: str, pieces: Iterator[pa.Table], key: str) -> tuple[str, ...]:
        return tuple(stage(job.staging, step, split_by_shard(one, one[key], plan.shards)) for one in pieces if len(one))

    with job.store.connected():
        stored = StoredHistory(job.store.catalog() if plan.uses_store else Catalog(), tuple(splits))
        if job.envelope and only is None:
            found = find_redeliveries(job, stored.locations, stored.received, in_store=stored.catalog.exists)
            stored = replace(stored, redeliveries=found)
        if not stored.catalog.exists or not splits:
            return stored
        wanted: Any = pa.RecordBatchReader.from_batches(_EVENT_IDS, event_ids(job, splits))
        if only is not None:
            wanted = pa.table([only], _EVENT_IDS)
        elif stored.received <= 1_000_000:
            wanted = wanted.read_all()  # the store plans better when it knows the size
        stored = replace(stored, history=sharded("history", job.store.history.of_events(wanted), "event_id"))
        if stored.history and stored.catalog.has_other_version(job.contract):
            contested = pa.concat_tables(_contested(job, stored, shard) for shard in range(plan.shards))
            rows = job.store.history.accepted_rows(stored.catalog, contested) if len(contested) else iter(())
            stored = replace(stored, precedents=sharded("precedents", rows, "_event_id"))
    return stored


def _contested(job: FileRun, stored: StoredHistory, shard: int) -> pa.Table:
    columns = [checked_schema(job.contract).get_field_index(name) for name in ("event_id", "fingerprint")]
    checked = pa.Table.from_batches(_pieces(job, stored, shard, columns))
    return contested_events(checked, _shard_of(stored.history, shard, HISTORY))


def _pieces(job: FileRun, stored: StoredHistory, shard: int, columns: list[int] | None = None) -> list[pa.RecordBatch]:
    secret = job.secret  # it may be a file, so it is not read for each split
    return [read_shard(split.location, shard, columns, secret) for split in stored.splits]


def _shard_of(staged: Sequence[str], shard: int, schema: pa.Schema | None = None) -> pa.Table:
    return pa.Table.from_batches([read_shard(location, shard) for location in staged], schema)


def judge_shard(job: FileRun, stored: StoredHistory, shard: int, only: pa.Array | None = None) -> list[StagedVerdicts]:
    pieces = _pieces(job, stored, shard)
    pieces = [stored.redeliveries.applied_to(piece, number) for number, piece in enumerate(pieces)]
    if only is not None:
        pieces = [piece.filter(pc.is_in(piece["event_id"], only)) for piece in pieces]
    checked = pa.Table.from_batches(pieces, checked_schema(job.contract))
    if not job.envelope:  # there, each record has its own
        read_as = _read_as(stored.splits, [len(piece) for piece in pieces])
        checked = checked.set_column(checked.schema.get_field_index("read_as"), "read_as", read_as)

    def with_payloads(records: pa.Table, wanted: Mask) -> pa.Table:
        payloads = _payloads(stored.splits, pieces, wanted)
        return records.set_column(records.schema.get_field_index("payload"), "payload", payloads)

    if stored.precedents:
        precedents = Precedents(_shard_of(stored.precedents, shard), stored.catalog.by_number)
        checked = precedents.applied_to(
            job.contract, with_payloads(checked, precedents.to_look_at(job.contract, checked))
        )
    verdicts = judge(job.contract, checked, _shard_of(stored.history, shard, HISTORY))
    verdicts = replace(verdicts, checked=(checked := with_payloads(checked, verdicts.rejected)))
    # One event can make a shard of any size, and an Arrow column holds 2 GB.
    longest = max((len(split.read_as.encode()) for split in stored.splits if split.read_as), default=0)
    size = checked.get_total_buffer_size() + longest * int(verdicts.rejected.sum())
    step = len(checked) // (size // _SLICE_BYTES + 1) + 1
    return [
        stage_verdicts(job.staging, shard, rows_of(job.contract, verdicts.slice(start, step), job.run_id))
        for start in range(0, len(checked), step)
    ]


def _payloads(splits: Sequence[Checked], pieces: Sequence[pa.RecordBatch], wanted: Mask) -> pa.ChunkedArray:
    """The `payload` column of a shard, with the bytes of every wanted record."""
    chunks, start = [], 0
    for split, piece in zip(splits, pieces, strict=True):
        own, start = wanted[start : start + len(piece)], start + len(piece)
        chunks.append(payloads_of(piece, split.bookmarks_in, own) if split.bookmarks_in else piece["payload"])
    return pa.chunked_array(chunks, pa.binary())


def _read_as(splits: Sequence[Checked], sizes: list[int]) -> pa.DictionaryArray:
    encoded = pa.array([split.read_as for split in splits], pa.string()).dictionary_encode()
    return encoded.take(np.repeat(np.arange(len(splits)), np.array(sizes, np.int64)))
