"""Settles a conflict in one change: one record's value stands for its event, and the other values are discarded."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.store import Catalog, Selection, Store
from eventgate.support.arrays import mask
from eventgate.support.errors import InvalidInput
from eventgate.support.scratch import scratch_folder
from eventgate_ops.inspection.record_search import UnknownRecord
from eventgate_ops.resolve.changes import Approval, PlannedChange, carry_out
from eventgate_ops.resolve.corrections import corrections_table
from eventgate_ops.resolve.judging import Judging
from eventgate_ops.resolve.refusals import AlreadySettled
from eventgate_ops.resolve.replay_set import ReplaySet


def keep(store: Store, record_id: str, *, approval: Approval | None = None) -> dict[str, Any]:
    """A preview, unless there is an approval. The record is judged again, so this needs the secret as a replay does."""
    secret, named = store.existing().secret(), pa.array([record_id], pa.string())

    def plan(catalog: Catalog) -> PlannedChange:
        chosen = ReplaySet(store, catalog, catalog.contract, secret, corrections_table({}), folder)
        chosen.gather(Selection(events=(_event_of(store, record_id),)))
        if not chosen.size:
            raise InvalidInput(f"the event of record {record_id} has no open record, so there is nothing to settle")
        judging = Judging(chosen, catalog, approval, ["keep", record_id])
        for records, settled in chosen.shards():
            _settle(judging, record_id, records, judging.begin(records, settled))
        facts = {
            "keptRecord": record_id,
            "withdrawnEvents": judging.withdrawn["accepted"],
            "withdrawnDuplicates": judging.withdrawn["duplicate"],
            "alreadySettled": [],
        }
        return judging.change(facts, {}, discards_as="records")

    with scratch_folder() as folder:
        return carry_out(store, "discard", plan, approval, Selection(records=(record_id,)), {"keep": True}, named)


def _event_of(store: Store, record_id: str) -> str:
    for record in store.states.of_records(pa.table({"record_id": [record_id]})).to_pylist():
        if record["state"] == "discarded":
            raise AlreadySettled(record_id, "discarded")
        if record["event_id"] is None:
            raise InvalidInput(f"record {record_id} has no event id, so it has no value to keep; correct or discard it")
        return record["event_id"]
    raise UnknownRecord(record_id)


def _settle(judging: Judging, record_id: str, records: pa.Table, settled: pa.Table) -> None:
    value = pa.scalar(_value_of(record_id, records, settled), pa.binary())
    stays = mask(pc.equal(settled["fingerprint"], value))
    judging.withdraw(settled.filter(~stays))
    history = judging.restate(settled.filter(stays))
    equal = mask(pc.equal(records["fingerprint"], value)) & ~mask(records["erased"])
    judging.discard(records.filter(~equal))
    # By itself first, since of equal records the gate would accept the one with the lowest id.
    own = mask(pc.equal(records["record_id"], record_id))
    history = judging.judge(records.filter(own), history)
    judging.judge(records.filter(equal & ~own), history)


def _value_of(record_id: str, records: pa.Table, settled: pa.Table) -> bytes | None:
    """None in a shard without the record, whose records have lost their event id under the present contract."""
    is_own = pc.field("record_id") == record_id
    for own in records.select(["record_id", "fingerprint", "erased"]).filter(is_own).to_pylist():
        if own["erased"]:
            raise InvalidInput(f"the payload of record {record_id} was erased, so its value cannot be accepted")
        if own["fingerprint"] is None:
            raise InvalidInput(f"record {record_id} is not valid, so its value cannot be accepted; correct it first")
        return own["fingerprint"]
    for value in settled.filter(is_own)["fingerprint"].to_pylist():
        holders = (settled.filter(pc.field("state") == "accepted"), records.filter(~mask(records["erased"])))
        if not any(value in one["fingerprint"].to_pylist() for one in holders):
            raise InvalidInput(f"record {record_id} copies a value that was discarded, so it cannot be accepted")
        return value
    return None
