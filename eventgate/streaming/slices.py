"""Judges any number of records together, while only a bounded number of their cells is in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import check
from eventgate.contract import Contract
from eventgate.contract.sizes import widest_object
from eventgate.judging.rows import MAX_DETAILS
from eventgate.judging.verdicts import Verdicts, judge
from eventgate.support import ipc

MAX_CELLS = 4_000_000
_OWN_CELLS = 16 + 5 * MAX_DETAILS
"""The columns of a rejection, and its details."""


def slices_of(contract: Contract, records: pa.Table) -> list[pa.Table]:
    """In order. Each becomes about MAX_CELLS cells at most, unless it is a single record."""
    cells = np.full(len(records), len(contract.slots.all) + _OWN_CELLS)
    if members := widest_object(contract):
        # Each element of an array of objects is a row of its own, and all but the first follow a comma.
        # In Avro and Protobuf nothing marks one, and it can be a single byte.
        payloads = records["payload"]
        elements = pc.binary_length(payloads) if contract.spec.payload else pc.count_substring(payloads, ",")
        cells += members * (elements.to_numpy().astype(np.int64) + 1)
    starts = [0, *(np.flatnonzero(np.diff((np.cumsum(cells) - 1) // MAX_CELLS)) + 1).tolist()]
    return [records.slice(start, end - start) for start, end in zip(starts, [*starts[1:], len(records)], strict=True)]


def judge_in_slices(
    contract: Contract, records: pa.Table, recall: Callable[[pa.ChunkedArray], pa.Table]
) -> Iterator[Verdicts]:
    """The verdicts of one `judge` over all the records, a slice at a time. Each slice has the whole history.

    `recall` gives the history of these event ids.
    """
    slices = slices_of(contract, records)
    if len(slices) == 1:
        checked = check(contract, records)
        yield judge(contract, checked, recall(checked["event_id"]))
        return
    # No verdict looks at the typed values, which are most of the cells, so they wait compressed.
    rests, values = [], []
    for part in slices:
        checked = check(contract, part)
        rests.append(checked.drop_columns(["values"]))
        values.append(ipc.to_bytes(checked.select(["values"]), compress=True))
    whole = pa.concat_tables(rests)
    verdicts, first = judge(contract, whole, recall(whole["event_id"])), 0
    for rest, kept in zip(rests, values, strict=True):
        checked = rest.append_column("values", ipc.from_bytes(kept)["values"])
        yield replace(verdicts.slice(first, len(rest)), checked=checked)
        first += len(rest)
