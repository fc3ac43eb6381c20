"""How much input can be held at once. A sparse record of a wide contract takes far more memory than its bytes."""

import functools
from typing import NamedTuple

from eventgate.contract.model import Contract

MAX_CELLS = 12_000_000
_OWN_CELLS = 24
"""What a record's ids, times and findings take, beside its fields."""
_BYTES_PER_OBJECT, _BINARY_BYTES_PER_OBJECT = 16, 4
"""Of an object in an array that leaves out nearly all its keys."""


class Capacity(NamedTuple):
    records: int
    bytes: int


@functools.lru_cache(maxsize=32)
def widest_object(contract: Contract) -> int:
    """The most fields that an array's objects have. Each object becomes that many cells, even `{}`."""
    return max(len(field.members) for top in contract.fields for field in top.walk())


def capacity(contract: Contract, most_bytes: int) -> Capacity:
    """The records, and the bytes of payload, that become at most about MAX_CELLS cells."""
    members = widest_object(contract)
    fitting = (
        MAX_CELLS * (_BINARY_BYTES_PER_OBJECT if contract.spec.payload else _BYTES_PER_OBJECT) // members
        if members
        else most_bytes
    )
    return Capacity(max(1, MAX_CELLS // (len(contract.slots.all) + _OWN_CELLS)), max(1, min(most_bytes, fitting)))
