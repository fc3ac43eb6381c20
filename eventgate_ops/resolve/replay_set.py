"""The records of a replay: whole event groups, checked again and staged in shards, so that memory stays bounded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import check, checked_schema
from eventgate.contract import Contract
from eventgate.formats.payloads.read_as import of_correction
from eventgate.formats.records import TIME, make_records
from eventgate.judging.second_look import Precedents
from eventgate.judging.shards import split_by_shard
from eventgate.store import Catalog, Selection, Store
from eventgate.store.questions.groups import SETTLED
from eventgate.support.arrays import Mask, flat, mask, nulls, patch
from eventgate.support.secret import NoSecret
from eventgate.support.staging import read_all, read_shard, stage
from eventgate_ops.inspection.payloads import with_payloads

SHARD_BYTES = 48 << 20
_IDS_IN_MEMORY = 1_000_000

_OWN = pa.schema(
    [
        ("origin", pa.struct([("source", pa.string()), ("payload_sha256", pa.string()), ("judged_at", TIME)])),
        ("run_id", pa.string()),
        ("was_event", pa.string()),
        ("was_value", pa.binary()),
        ("was_reasons", pa.list_(pa.string())),
        ("was_owner", pa.string()),
        ("correction", pa.binary()),  # only one that this replay brings
        ("stored", pa.bool_()),  # there is no payload, but a row in `accepted`
        ("erased", pa.bool_()),  # there is neither
    ]
)


@dataclass
class ReplaySet:
    store: Store
    catalog: Catalog
    contract: Contract
    secret: NoSecret
    corrections: pa.Table
    folder: str
    size: int = 0
    asked_for: int = 0
    """The others are there because they share an event with one of these."""
    corrected: list[pa.Array] = field(default_factory=list)
    _staged: list[str] = field(default_factory=list)
    _bytes: int = 0

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*checked_schema(self.contract), *_OWN])

    def gather(self, selection: Selection | None) -> None:
        """The selected records, or without a selection the corrected ones, and every open record of their events."""
        groups = self.store.groups
        if selection is None:
            entered = self._add(groups.open_with_records(self.corrections.select(["record_id"])))
        else:
            entered = self._add(groups.open_with(selection))
        if selection == Selection():
            return
        # A record that now has another event id brings in the open records of that event, which may move in turn.
        while len(entered):
            for batch in self._column("was_event"):
                entered = entered.filter(pc.invert(pc.is_in(entered, batch[0])))
            if len(entered):
                entered = self._add(groups.open_of_events(pa.table({"event_id": entered})))

    def event_ids(self) -> Iterator[pa.Array]:
        """Those that the records have now, and those that they had."""
        return (batch[0] for name in ("event_id", "was_event") for batch in self._column(name))

    def shards(self) -> Iterator[tuple[pa.Table, pa.Table]]:
        """For each shard, its records and the SETTLED records of their events."""
        if not self.size:
            return
        count = self._bytes // SHARD_BYTES + 1
        wanted: Any = pa.RecordBatchReader.from_batches(
            pa.schema([SETTLED.field("event_id")]), self._column("event_id")
        )
        wanted = wanted.read_all() if self.size <= _IDS_IN_MEMORY else wanted
        settled = [self._sharded(piece, count) for piece in self.store.groups.settled_of_events(wanted)]
        del wanted
        records = self._staged
        if count > 1:
            batches = read_all(records, secret=self.secret)
            records = [self._sharded(pa.Table.from_batches([batch]), count) for batch in batches]
        for shard in range(count):
            yield (
                pa.Table.from_batches([read_shard(one, shard, secret=self.secret) for one in records], self.schema),
                pa.Table.from_batches([read_shard(one, shard, secret=self.secret) for one in settled], SETTLED),
            )

    def _sharded(self, rows: pa.Table, count: int) -> str:
        keys = pc.coalesce(rows["event_id"], rows["record_id"])
        return stage(self.folder, "sharded", split_by_shard(rows, keys, count), self.secret)

    def _column(self, name: str) -> Iterator[pa.RecordBatch]:
        return read_all(self._staged, [self.schema.get_field_index(name)], self.secret)

    def _add(self, open_records: Iterator[pa.Table]) -> pa.Array:
        """Checks and stages them. Returns the events that some of them have moved to."""
        entered = []
        for piece in open_records:
            self.size += len(piece)
            self.asked_for += int(mask(piece["asked_for"]).sum())
            for rows in map(self._checked, with_payloads(piece, self.secret, self.contract)):
                self._staged.append(stage(self.folder, "checked", [rows], self.secret))
                self._bytes += rows.nbytes
                stayed = mask(pc.equal(rows["event_id"], rows["was_event"]))
                entered.append(flat(rows["event_id"].filter(~stayed).drop_null()))
        return pa.chunked_array(entered, pa.string()).unique()

    def _checked(self, rows: pa.Table) -> pa.Table:
        ids = flat(rows["record_id"])
        new = flat(self.corrections["payload"]).take(pc.index_in(ids, flat(self.corrections["record_id"])))
        self.corrected.append(ids.filter(new.is_valid()))
        correction = pc.coalesce(new, flat(rows["correction"]).cast(pa.binary()))
        payloads = pc.coalesce(correction, flat(rows["payload"]).cast(pa.binary()))
        read_as = flat(rows["read_as"]).cast(pa.string())
        read_as = patch(read_as, ~nulls(correction), read_as.fill_null(""), of_correction)
        # `check` changes the order, so `line` carries each record's position.
        records = make_records(
            ids,
            payloads,
            attributes=rows["attributes"],
            line=pa.array(np.arange(len(rows))),
            read_as=read_as,
            received_at=rows["received_at"],
        )
        unread = nulls(payloads)
        checked = check(self.contract, records.filter(~unread) if unread.any() else records)
        if unread.any():  # these keep the event id and the value that they were last judged to have
            known = records.append_column("event_id", rows["event_id"].cast(pa.string()))
            known = known.append_column("fingerprint", rows["fingerprint"].cast(pa.binary()))
            checked = pa.concat_tables([checked, known.filter(unread)], promote_options="default")
        stored = unread & mask(rows["no_payload"])
        if self.catalog.has_other_version(self.contract):
            checked = self._looked_at_again(checked, stored[checked["line"].to_numpy()])
        origin = rows.select(_OWN.field("origin").type.names).to_struct_array()
        before = rows.select(["run_id", "event_id", "fingerprint", "reasons", "owner"]).columns
        own = pa.table([origin, *before, new, stored, unread & ~stored], _OWN.names).cast(_OWN)
        # No rejection is written again, so the evidence need not be staged.
        blank = {"payload": pa.repeat(b"", len(rows))} | dict.fromkeys(
            ("attributes", "read_as"), pa.nulls(len(rows), pa.string())
        )
        columns = [blank.get(name, checked[name]) for name in checked.column_names]
        return pa.table([*columns, *own.take(checked["line"]).columns], schema=self.schema)

    def _looked_at_again(self, checked: pa.Table, stored: Mask) -> pa.Table:
        """Resends of what another version accepted get its fingerprint."""

        def accepted_rows(records: pa.Table, state: str) -> pa.Table:
            events = pa.table({"event_id": records["event_id"].unique()})
            return pa.concat_tables(self.store.history.accepted_rows(self.catalog, events, state))

        valid = checked.filter(checked["fingerprint"].is_valid())
        if not len(valid):
            return checked
        precedents = Precedents(accepted_rows(valid, "accepted"), self.catalog.by_number)
        checked = precedents.applied_to(self.contract, checked)
        if stored.any():
            overlaps = accepted_rows(checked.filter(stored), "rejected")
            checked = precedents.applied_to_overlaps(self.contract, checked, overlaps)
        return checked
