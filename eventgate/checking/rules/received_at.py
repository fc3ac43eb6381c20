"""The time received, which a rule reads as if it were a field."""

import functools

from eventgate.contract.field_objects import make_fields
from eventgate.contract.model import Contract
from eventgate.contract.names import own_name
from eventgate.contract.spec import CONTRACTS_CACHED
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec


@functools.lru_cache(maxsize=CONTRACTS_CACHED)
def received_at_field(contract: Contract) -> Field:
    """A field or a macro that has its name keeps it, and this one gets `_gate` before it."""
    taken = {name.lower() for field in contract.fields for name in (field.name, field.column)}
    taken |= {signature.partition("(")[0].strip().lower() for signature in contract.macros}
    return make_fields({own_name("_received_at", taken): FieldSpec(type="timestamp")})[0]
