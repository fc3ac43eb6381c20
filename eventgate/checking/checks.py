"""Checks each record alone: its typed values, its event id, its fingerprint and all of its faults."""

import functools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.columns import Faults, any_fault, read_field
from eventgate.checking.event_ids import event_ids
from eventgate.checking.fingerprint import fingerprints
from eventgate.checking.protected_values import protected
from eventgate.checking.slot_values import into_slots, slots_type
from eventgate.contract.model import Contract
from eventgate.contract.reasons import STAND_ALONE, UNKNOWN_KEY, UNKNOWN_VARIANT, Fault, Reason, catalogue, field_fault
from eventgate.fields import Field
from eventgate.formats.payloads.attributes import attribute_cells
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.reading import read_cells
from eventgate.formats.records import RECORDS
from eventgate.support.arrays import Mask, fixed_width, mask, null_unless


@functools.lru_cache(maxsize=32)
def checked_schema(contract: Contract) -> pa.Schema:
    return pa.schema(
        [
            *RECORDS,
            ("event_id", pa.string()),  # null without a valid identity
            ("fingerprint", pa.binary()),  # null if the record is invalid
            ("faults", pa.binary()),  # a set of bits, for `reasons_of`; null if the record is valid
            ("values", slots_type(contract)),  # `slot_values` reads them
            ("extra", pa.string()),
            ("warnings", pa.list_(pa.string())),
        ]
    )


def check(contract: Contract, records: pa.Table, *, read_as: str | None = None) -> pa.Table:
    """One row of `checked_schema` for each of the RECORDS, in no set order. No payload makes this raise.

    `read_as` stands for that column, where all records share one value.
    """
    parts = [
        check_cells(contract, records if rows.all() else records.filter(rows), form, cells)
        for rows, form, cells in read_cells(contract, records, read_as)
    ]
    return pa.concat_tables(parts) if parts else checked_schema(contract).empty_table()


def check_cells(
    contract: Contract, records: pa.Table, form: Contract, cells: Cells, *, fingerprinted: bool = True
) -> pa.Table:
    """Like `check`, for records whose cells have been read already, by one of `contract.forms`. Keeps their order."""
    count = len(records)
    alone = _alone(cells)
    readable = ~any_fault(alone, count)
    columns, invalid, faults = _read_fields(contract, form.fields, records, cells, readable)
    warnings = pa.ListArray.from_arrays(np.zeros(count + 1, np.int32), pa.array([], pa.string()))
    if form.spec.rules:
        from eventgate.checking.rules.evaluation import apply_rules  # sqlglot is slow to import

        broken, warnings = apply_rules(form, columns, invalid, records["received_at"])
        faults |= broken
    faults = cells.faults | faults
    if contract.by and contract.spec.variants and contract.spec.variants.other == "reject" and not form.case:
        faults[UNKNOWN_VARIANT] = ~invalid[contract.by.column]
        faults.pop(UNKNOWN_KEY, None)  # without a case, nothing says which keys it may have
    if contract.spec.unknown_fields == "drop":
        faults.pop(UNKNOWN_KEY, None)
    faults = {fault: rows & readable for fault, rows in faults.items()} | alone
    valid = ~any_fault(faults, count)
    columns, stored = protected(form.fields, columns, contract.secret), form.stored
    added = [
        event_ids(stored.identity, [columns[field.column] for field in stored.identity]),
        fingerprints(stored.fields, columns, valid) if fingerprinted else pa.nulls(count, pa.binary()),
        _fault_sets(contract, faults, valid),
        into_slots(contract.stored, stored.case, columns),
        pa.nulls(count, pa.string()) if cells.extra is None else cells.extra,
        warnings,
    ]
    return pa.table([*records.columns, *added], checked_schema(contract))


def identify(contract: Contract, records: pa.Table) -> pa.Array:
    """The event id that `check` gives each record, in the records' order, without the work of the other checks."""
    found = pa.nulls(len(records), pa.string())
    for rows, _, cells in read_cells(contract.forms[None], records):
        part = records.filter(rows)
        columns, _, _ = _read_fields(contract, contract.identity, part, cells, ~any_fault(_alone(cells), len(part)))
        stored = protected(contract.identity, columns, contract.secret)
        found = pc.replace_with_mask(found, pa.array(rows), event_ids(contract.stored.identity, list(stored.values())))
    return found


def _alone(cells: Cells) -> Faults:
    return {fault: cells.faults[fault] for fault in STAND_ALONE if fault in cells.faults}


def reasons_of(contract: Contract, bits: int) -> list[Reason]:
    """The reasons in a fault set (`int.from_bytes(faults, "little")`), sorted by code."""
    found = [reason for bit, reason in enumerate(catalogue(contract).values()) if bits >> bit & 1]
    return sorted(found, key=lambda reason: reason.code)


def _read_fields(
    contract: Contract, fields: Sequence[Field], records: pa.Table, cells: Cells, readable: Mask
) -> tuple[dict[str, pa.Array], dict[str, Mask], Faults]:
    """By column, the values and the rows where they are invalid; and the faults of all fields."""
    columns, invalid, faults = {}, {}, {}
    by_name = cells.by_name | attribute_cells(fields, records["attributes"])
    for field in fields:
        values, found = read_field(field, by_name)
        if field.is_text and field in contract.identity and (blank := mask(pc.equal(values, ""))).any():
            malformed = field_fault(field, "format")
            found[malformed] = found.get(malformed, blank) | blank
            values = null_unless(values, ~blank)
        columns[field.column] = values if field.spec.attribute else null_unless(values, readable)
        invalid[field.column] = any_fault(found, len(records)) | ~readable
        faults.update(found)
    return columns, invalid, faults


def _fault_sets(contract: Contract, faults: Faults, valid: Mask) -> pa.Array:
    if valid.all():
        return pa.nulls(len(valid), pa.binary())
    bits, invalid = _bits(contract), np.flatnonzero(~valid)
    sets = np.zeros((len(invalid), (len(bits) + 7) // 8), np.uint8)
    for fault in faults.keys() & bits.keys():
        sets[:, bits[fault] // 8] |= faults[fault][invalid].astype(np.uint8) << (bits[fault] % 8)
    return fixed_width(sets.reshape(-1), sets.shape[1]).take(pa.array(np.cumsum(~valid) - 1, mask=valid))


@functools.lru_cache(maxsize=32)
def _bits(contract: Contract) -> dict[Fault, int]:
    return {fault: bit for bit, fault in enumerate(catalogue(contract))}
