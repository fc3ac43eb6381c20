"""Which optional fields had a value. One that never has may be misspelt, and nothing else would show that."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.slot_values import field_column, slots_of
from eventgate.contract.model import Contract
from eventgate.contract.reasons import catalogue
from eventgate.fields import Field
from eventgate.support.arrays import flat


def filled_fields(contract: Contract, checked: pa.Table) -> dict[str, bool]:
    """By name. A field is left out if no valid record, of its case or with an element for it, could have had it."""
    contract = contract.stored
    fields = [field for field in contract.fields if any(not part.spec.required for part in field.walk())]
    if not fields or checked["faults"].null_count == 0:
        return {}
    slots, named = slots_of(checked), contract.slots.of_case_name
    cases = pc.unique(slots[named.column]).to_pylist() if named else []
    found: dict[str, bool] = {}
    for field in fields:
        if not (case := contract.case_of(field)) or case.name in cases:
            found.update(_filled(field, flat(field_column(contract, field, slots)), field.name))
    return found


def _filled(field: Field, values: pa.Array, name: str) -> Iterator[tuple[str, bool]]:
    if not field.spec.required:
        yield name, values.null_count < len(values)
    if field.members and len(elements := values.flatten()):
        for member, column in zip(field.members, elements.flatten(), strict=True):
            yield from _filled(member, column, f"{name}.{member.name}")


def empty_fields(contract: Contract, batches: Sequence[Mapping[str, bool]], reasons: Mapping[str, int]) -> list[str]:
    """From the `filled_fields` of each batch, and the records by reason: those that no record had, valid or not."""
    invalid = (one for fault, one in catalogue(contract).items() if fault.kind in ("format", "value"))
    filled = {reason.field for reason in invalid if reasons.get(reason.code)}
    filled |= {name for batch in batches for name, has in batch.items() if has}
    return list({name: None for batch in batches for name in batch if name not in filled})
