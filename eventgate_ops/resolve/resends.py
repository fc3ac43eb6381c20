"""Tells, for `replay --superseded`, the records that a resend has replaced from those that need a person."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.reasons import CONFLICT
from eventgate.support.arrays import Mask, flat, mask, nulls


class Resends(NamedTuple):
    """Each has one entry for each record."""

    replaced: Mask
    """Invalid, and its event has one valid value, which was received with it or later."""
    left_of_conflict: Mask
    """The only value left of a conflict. To accept it would settle that, though nothing was resent."""
    causes: pa.Array
    """Why it is still open, if it is rejected again."""


def resends(records: pa.Table, settled: pa.Table) -> Resends:
    names = ["event_id", "fingerprint", "received_at"]
    valid = pa.concat_tables([records.select(names), settled.select(names)]).drop_null()
    events = valid.group_by("event_id").aggregate([("fingerprint", "count_distinct"), ("received_at", "max")])
    own = events.take(pc.index_in(records["event_id"], flat(events["event_id"])))
    values, invalid = own["fingerprint_count_distinct"], nulls(records["fingerprint"])
    single = mask(pc.equal(values, 1))
    replaced = invalid & single & mask(pc.greater_equal(own["received_at_max"], records["received_at"]))

    def of_events(ids: pa.ChunkedArray) -> Mask:
        return mask(pc.is_in(records["event_id"], flat(ids)))

    reasons = flat(records["was_reasons"])
    in_conflict = np.zeros(len(records), bool)
    in_conflict[pc.list_parent_indices(reasons).filter(pc.equal(reasons.flatten(), CONFLICT.kind)).to_numpy()] = True
    decided = of_events(records["event_id"].filter(replaced | ~nulls(records["correction"])))
    decided |= of_events(settled["event_id"].filter(pc.equal(settled["state"], "accepted")))
    left = single & ~invalid & ~decided & of_events(records["event_id"].filter(in_conflict & ~invalid))
    causes = pc.if_else(pa.array(mask(pc.greater(values, 1))), "conflict", "never-resent")
    return Resends(replaced, left, pc.if_else(flat(records["event_id"]).is_null(), "no-event-id", causes))
