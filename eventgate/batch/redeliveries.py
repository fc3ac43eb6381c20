"""For a run over Pub/Sub messages: which of them the run holds twice, or the store has already.

Shards go by event, and one message id may turn up in any of them, so this is worked out once for the whole run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.batch.job import FileRun
from eventgate.formats.records import RECORDS
from eventgate.judging.redeliveries import possible_ids, without_redeliveries
from eventgate.judging.shards import shard_numbers
from eventgate.support.arrays import flat, mask
from eventgate.support.staging import read_all, read_shard, stage

_IDS_AT_ONCE = 2_000_000
_COLUMNS = [RECORDS.get_field_index(name) for name in ("record_id", "line", "received_at")]


@dataclass(frozen=True)
class Redeliveries:
    count: int = 0
    stored: int = 0
    """The stored records that have one of the run's ids. If that number changes, the rest is void."""
    location: str | None = None
    """For each split, the `line` and new `record_id` of the records that do not keep theirs. Null is a redelivery."""

    def applied_to(self, piece: pa.RecordBatch, split: int) -> pa.RecordBatch:
        """Checked records of that split: the new ones, under distinct ids."""
        if not self.location or not len(changes := read_shard(self.location, split)):
            return piece
        at = pc.index_in(piece["line"], changes["line"])
        ids = pc.if_else(at.is_valid(), changes["record_id"].take(at), piece["record_id"])
        return piece.set_column(piece.schema.get_field_index("record_id"), "record_id", ids).filter(ids.is_valid())


def find_redeliveries(job: FileRun, staged: Sequence[str], records: int, *, in_store: bool) -> Redeliveries:
    """`staged` has the checked records of each split."""
    changes, count, stored = [], 0, 0
    for delivered in _by_id(job, staged, records):
        known = job.store.history.publish_times(possible_ids(delivered)) if in_store else None
        fresh, again = without_redeliveries(delivered, known)
        count, stored = count + again, stored + len(known or ())
        if fresh is not delivered:
            ids = fresh["record_id"].take(pc.index_in(delivered["row"], flat(fresh["row"])))
            changed = ~mask(pc.equal(ids, delivered["record_id"]))
            changes.append(delivered.select(["split", "line"]).append_column("record_id", ids).filter(changed))
    if not changes:
        return Redeliveries(count, stored)
    every = pa.concat_tables(changes)
    by_split = [every.filter(pc.equal(every["split"], number)) for number in range(len(staged))]
    return Redeliveries(count, stored, stage(job.staging, "redeliveries", by_split))


def count_stored(job: FileRun, staged: Sequence[str], records: int) -> int:
    return sum(len(job.store.history.publish_times(possible_ids(part))) for part in _by_id(job, staged, records))


def _by_id(job: FileRun, staged: Sequence[str], records: int) -> Iterator[pa.Table]:
    """In parts of bounded size, each in file order and with all the records of its ids."""
    count = records // _IDS_AT_ONCE + 1
    for part in range(count if records else 0):
        tables = []
        for number, location in enumerate(staged):
            table = pa.Table.from_batches(read_all([location], _COLUMNS, job.secret))
            table = table.filter(shard_numbers(flat(table["record_id"]), count) == part) if count > 1 else table
            tables.append(table.sort_by("line").append_column("split", pa.repeat(number, len(table))))
        if len(whole := pa.concat_tables(tables)):
            yield whole.append_column("row", pa.array(np.arange(len(whole))))
