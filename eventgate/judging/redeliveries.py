"""Tells a redelivery from another message that has the same id.

A message id is unique only within a topic. A redelivery has the same id and the same publish time. Any other message
whose id is taken is a new record, named `ID@time`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.support.arrays import flat, mask


def possible_ids(delivered: pa.Table) -> pa.Table:
    """In the one column `record_id`: all that these records could be stored as."""
    return pa.table({"record_id": pa.concat_arrays([flat(delivered["record_id"]), _long_ids(delivered)])})


def without_redeliveries(delivered: pa.Table, stored: pa.Table | None = None) -> tuple[pa.Table, int]:
    """The new RECORDS under distinct ids, and the number of redeliveries.

    `stored` has the `record_id` and `received_at` of earlier records with one of the `possible_ids`.
    """
    if not (stored and len(stored)) and len(delivered["record_id"].unique()) == len(delivered):
        return delivered, 0
    stored = stored or delivered.slice(0, 0)
    delivered = delivered.take(pc.sort_indices(delivered["received_at"]))
    long_ids, taken = _long_ids(delivered), flat(stored["record_id"])
    again = _repeats(long_ids) | mask(pc.is_in(long_ids, pa.concat_arrays([taken, _long_ids(stored)])))
    ids = flat(delivered["record_id"])
    names = pc.if_else(_repeats(ids) | mask(pc.is_in(ids, taken)), long_ids, ids)
    named = delivered.set_column(delivered.schema.get_field_index("record_id"), "record_id", names)
    return named.filter(~again), int(again.sum())


def _long_ids(records: pa.Table) -> pa.Array:
    # Without its zone, a time is cast many times faster than `strftime` writes it.
    times = flat(records["received_at"]).cast(pa.timestamp("us")).cast(pa.string())
    return pc.binary_join_element_wise(flat(records["record_id"]), "@", pc.replace_substring(times, " ", "T"), "Z", "")


def _repeats(texts: pa.Array) -> np.ndarray:
    """All but the first of each."""
    repeats = np.ones(len(texts), bool)
    repeats[np.unique(texts.dictionary_encode().indices.to_numpy(), return_index=True)[1]] = False
    return repeats
