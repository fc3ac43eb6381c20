"""Judges open rejections again, by the gate's own checks and verdict function."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract import Contract
from eventgate.store import Catalog, Selection, Store
from eventgate.support.arrays import flat, mask
from eventgate.support.errors import InvalidInput
from eventgate.support.scratch import scratch_folder
from eventgate_ops.resolve.changes import Approval, PlannedChange, already_settled, carry_out
from eventgate_ops.resolve.corrections import corrections_hash, corrections_table
from eventgate_ops.resolve.judging import Judging
from eventgate_ops.resolve.listing import LISTED
from eventgate_ops.resolve.replay_set import ReplaySet
from eventgate_ops.resolve.resends import resends


def replay(
    store: Store,
    selection: Selection | None,
    *,
    contract: Contract | None = None,
    corrections: Mapping[str, bytes] | None = None,
    superseded: bool = False,
    approval: Approval | None = None,
) -> dict[str, Any]:
    """A preview, unless there is an approval. Without a selection, the set is that of the corrected records."""
    started_at = datetime.now(UTC)
    fixes = corrections_table(corrections or {})
    secret = store.existing().secret(contract)
    fixes_hash = corrections_hash(corrections or {})
    named = pa.concat_arrays([pa.array(selection.records if selection else (), pa.string()), flat(fixes[0])])

    def plan(catalog: Catalog) -> PlannedChange:
        judge_by = contract or catalog.contract
        after = catalog.admit(judge_by, started_at)
        settled = already_settled(store, named, ["rejected"])
        chosen = ReplaySet(store, catalog, judge_by, secret, fixes, folder)
        judging = Judging(chosen, after, approval, superseded)
        chosen.gather(selection)
        _refuse_unused(fixes, [*chosen.corrected, pa.array(settled, pa.string())])
        for records, history in chosen.shards():
            _judge_shard(judging, records, history, superseded=superseded)
        facts = {
            "peerRecords": chosen.size - chosen.asked_for,
            "correctedRecords": sum(map(len, chosen.corrected)),
            "alreadySettled": settled[:LISTED],
        }
        return judging.change(facts, corrections or {}, discards_as="discarded")

    fixes_hash = fixes_hash and secret.keyed(fixes_hash)
    request = {"contract": contract and contract.hash, "corrections": fixes_hash, "superseded": superseded}
    with scratch_folder() as folder:
        return carry_out(store, "replay", plan, approval, selection, request, named)


def _refuse_unused(fixes: pa.Table, used: list[pa.Array]) -> None:
    unused = fixes[0].filter(pc.invert(pc.is_in(fixes[0], pa.concat_arrays(used))))
    if len(unused):
        raise InvalidInput(
            f"{len(unused):,} corrections are for records outside the selection, such as {unused[0]}; "
            "leave the selection out to replay all that are corrected"
        )


def _judge_shard(judging: Judging, records: pa.Table, settled: pa.Table, *, superseded: bool) -> None:
    settled = judging.begin(records, settled)
    history, erased = [judging.restate(settled)], mask(records["erased"])
    judged, causes = ~erased, None
    if superseded:
        found = resends(records, settled)
        judging.discard(records.filter(found.replaced))
        history.append(judging.leave(records.filter(found.left_of_conflict & ~erased), "left-of-conflict"))
        erased = erased & ~found.replaced
        judged &= ~(found.replaced | found.left_of_conflict)
        causes = found.causes.filter(judged)
    history.append(judging.leave(records.filter(erased), "erased"))
    judging.judge(records if judged.all() else records.filter(judged), pa.concat_tables(history), causes)
