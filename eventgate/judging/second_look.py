"""A second look at records that conflict with an event which another version of the contract accepted.

Versions that compare other fields give one record different fingerprints. A record that proves to be a resend gets the
accepted fingerprint, and the verdict function then finds it a duplicate.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import check
from eventgate.checking.fingerprint import fingerprints
from eventgate.checking.slot_values import field_column, own_values
from eventgate.contract.model import Contract
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec
from eventgate.formats.records import RECORDS
from eventgate.judging.known_values import KnownValues, agree, known_values
from eventgate.support.arrays import Mask, flat, mask, null_unless, nulls
from eventgate.support.secret import read_secret


class StoredVersion(Protocol):
    @property
    def contract(self) -> Contract: ...

    @property
    def stored_as(self) -> Mapping[str, str]: ...


@dataclass(frozen=True)
class Precedents:
    """The rows of `accepted` that stand for some events, and the versions that wrote them."""

    rows: pa.Table
    versions: Mapping[int, StoredVersion]

    def to_look_at(self, contract: Contract, checked: pa.Table) -> Mask:
        """The records whose payloads `applied_to` reads."""
        own = self._of(checked["event_id"], ["_fingerprint", "_contract_version"])
        differs = mask(pc.not_equal(own["_fingerprint"], checked["fingerprint"]))
        return differs & mask(pc.not_equal(own["_contract_version"], contract.version))

    def applied_to(self, contract: Contract, checked: pa.Table) -> pa.Table:
        """The checked records, in which resends have their event's fingerprint."""
        positions = np.flatnonzero(self.to_look_at(contract, checked) & ~nulls(checked["payload"]))
        numbers = self._of(checked["event_id"].take(positions), ["_contract_version"])[0].to_numpy()
        resent = np.zeros(len(checked), bool)
        for number in np.unique(numbers).tolist():
            records = checked.take(chosen := positions[numbers == number])
            accepted = _unsealed(contract, self._of(records["event_id"]))
            resent[chosen] = _resent(contract, records, self.versions[number], accepted)
        return self._given_fingerprints(checked, resent)

    def applied_to_overlaps(self, contract: Contract, records: pa.Table, overlaps: pa.Table) -> pa.Table:
        """The same for records that have no payload, but a row of `accepted` among `overlaps`."""
        standing = self._of(overlaps["_event_id"])
        across = pc.not_equal(standing["_contract_version"], overlaps["_contract_version"])
        pairs = zip(
            *(self._known(_unsealed(contract, one.filter(across))) for one in (standing, overlaps)), strict=True
        )
        resent = [
            record_id
            for record_id, (one, other) in zip(overlaps["_record_id"].filter(across).to_pylist(), pairs, strict=True)
            if one
            and other
            and agree(
                [*_fields_now(contract.stored, one[0], other[0]), *one[0].fields, *other[0].fields], one[1], other[1]
            )
        ]
        return self._given_fingerprints(records, mask(pc.is_in(records["record_id"], pa.array(resent, pa.string()))))

    def _known(self, rows: pa.Table) -> list[tuple[Contract, KnownValues] | None]:
        """None for a row from which something has been erased."""
        found: list[tuple[Contract, KnownValues] | None] = [None] * len(rows)
        numbers = rows["_contract_version"].to_numpy()
        for number in np.unique(numbers).tolist():
            version, own = self.versions[number], rows.take(positions := np.flatnonzero(numbers == number))
            contract, slots = version.contract.stored, _slots(version, own)
            intact = _give_fingerprints(contract, slots, own["_fingerprint"])
            for position, whole, stored, extra in zip(
                positions, intact, slots.to_pylist(), own["_extra"].to_pylist(), strict=True
            ):
                form, values = own_values(contract, stored)
                found[position] = (form, known_values(form.fields, values, extra)) if whole else None
        return found

    def _of(self, event_ids: pa.ChunkedArray, columns: list[str] | None = None) -> pa.Table:
        """A row for each id, all null if it has none."""
        rows = self.rows.select(columns) if columns else self.rows
        return rows.take(pc.index_in(event_ids, flat(self.rows["_event_id"])))

    def _given_fingerprints(self, records: pa.Table, resent: Mask) -> pa.Table:
        if not resent.any():
            return records
        prints = pc.if_else(resent, self._of(records["event_id"], ["_fingerprint"])[0], records["fingerprint"])
        return records.set_column(records.schema.get_field_index("fingerprint"), "fingerprint", prints)


def contested_events(checked: pa.Table, history: pa.Table) -> pa.Table:
    """In the one column `event_id`: those whose accepted value differs from that of a new valid record."""
    accepted = history.filter(history["accepted"])
    standing = accepted["fingerprint"].take(pc.index_in(checked["event_id"], flat(accepted["event_id"])))
    return pa.table({"event_id": checked["event_id"].filter(pc.not_equal(standing, checked["fingerprint"])).unique()})


def _resent(contract: Contract, records: pa.Table, version: StoredVersion, accepted: pa.Table) -> Mask:
    """The version's fields give the accepted fingerprint, and what is newly compared equals what the row kept."""
    numbered = records.select(RECORDS.names).set_column(
        RECORDS.get_field_index("line"), "line", pa.array(np.arange(len(records)))
    )
    then = check(_lenient(version.contract, contract), numbered.cast(RECORDS)).sort_by("line")
    matched = mask(pc.equal(then["fingerprint"], accepted["_fingerprint"]))
    if _compares_nothing_new(contract, version.contract):  # so it does not matter what has been erased from the row
        return matched
    resent = matched & _reads_only_payload_anew(contract, version.contract)
    resent &= mask(pc.equal(then["extra"].fill_null(""), accepted["_extra"].fill_null("")))
    unsure = np.flatnonzero(matched & ~resent)
    new, old = records.take(unsure), accepted.take(unsure)
    sides = (new["values"], _is_row(new["read_as"]), _slots(version, old), old["_extra"])
    for position, values, from_table, stored, extra in zip(unsure, *(side.to_pylist() for side in sides), strict=True):
        (was, held), (now, sent) = own_values(version.contract, stored), own_values(contract, values)
        kept = known_values(was.fields, held, extra, matched=True)
        resent[position] = agree(now.fields, known_values(now.fields, sent, None), kept, as_table=from_table)
    return resent


def _is_row(read_as: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(read_as.cast(pa.string()), '"kind": ?"(csv|parquet)"').fill_null(False)


@functools.lru_cache(maxsize=32)
def _lenient(contract: Contract, own: Contract) -> Contract:
    """Its compared fields alone decide: the record has passed its `own` version, which also says how to decode it."""
    unchecked = contract.with_fields(
        lambda form: {name: _unchecked(spec) for name, spec in (form.case or contract).spec.fields.items()}, rules=False
    )
    decoding = replace(unchecked, includes=contract.includes | own.includes)
    here = replace(decoding, origin=own.origin).with_keys(secret=own.spec.secret)  # the secret may have moved
    return here.with_keys(unknown_fields="keep", max_bytes=2**31 - 1, payload=own.spec.payload)


def _unchecked(spec: FieldSpec) -> FieldSpec:
    """A field that is not compared takes anything, and still keeps its key out of `_extra`."""
    if spec.compare and spec.protect != "drop":
        members = spec.fields and {name: _unchecked(member) for name, member in spec.fields.items()}
        return msgspec.structs.replace(spec, fields=members)
    place = {key: getattr(spec, key) for key in ("path", "attribute", "column")}
    place |= {"protect": "drop"} if spec.protect == "drop" else {}
    return FieldSpec(type="string" if spec.attribute else "json", required=False, compare=False, **place)


def _reads_only_payload_anew(new: Contract, old: Contract) -> bool:
    """Whether all that `new` compares is in the fingerprint or the unknown keys of `old`. Equal ones then settle it."""
    attributes = {place for place in _places(new, compared=True) if place[2]}
    ignored = _places(old, compared=False)
    return attributes <= _places(old, compared=True) and ignored <= _places(new, compared=False)


def _compares_nothing_new(new: Contract, old: Contract) -> bool:
    """Whether all that `new` compares is in the fingerprint of `old`."""
    cases = [(one.by and one.by.label, {(case.name, case.value) for case in one.cases}) for one in (new, old)]
    return cases[0] == cases[1] and _places(new, compared=True) <= _places(old, compared=True)


def _places(contract: Contract, *, compared: bool) -> set[tuple[str, tuple[Any, ...], str | None, bool]]:
    """An array of objects is told from other fields at its path, since it reads only some keys."""
    fields = (field for top in contract.fields for field in top.walk() if field.spec.compare == compared)
    return {(one.label, (one.path, *one.other_paths), one.spec.attribute, bool(one.members)) for one in fields}


def _fields_now(contract: Contract, *forms: Contract) -> list[Field]:
    """Those that the contract reads in records which other versions judged by these forms."""
    names = {form.case and form.case.name for form in forms}
    cases = (case for case in contract.cases if case.name in names or None in names)
    return [*contract.common, *(field for case in cases for field in case.fields)]


def _unsealed(contract: Contract, accepted: pa.Table) -> pa.Table:
    return read_secret(contract.secret).unseal_columns(accepted, "_extra")


def _slots(version: StoredVersion, rows: pa.Table) -> pa.Table:
    return pa.table({slot.column: rows[version.stored_as[slot.column]] for slot in version.contract.slots.all})


def _give_fingerprints(contract: Contract, slots: pa.Table, stored: pa.ChunkedArray) -> Mask:
    def as_absent(field: Field, values: pa.Array) -> pa.Array:
        return null_unless(values, mask(pc.greater(pc.list_value_length(values), 0))) if field.is_array else values

    every, found = np.ones(len(slots), bool), np.zeros(len(slots), bool)
    for form in contract.forms.values():  # only that of a row's own case can give its fingerprint
        named = zip(form.fields, contract.fields_of(form), strict=True)
        as_read = {plain.column: field_column(contract, field, slots) for plain, field in named}
        # BigQuery gives an empty array for an absent one.
        without_empty = {field.column: as_absent(field, as_read[field.column]) for field in form.fields}
        for columns in (as_read, without_empty):
            found |= mask(pc.equal(fingerprints(form.fields, columns, every), stored))
    return found
