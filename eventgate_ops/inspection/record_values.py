"""The values of records, from their payloads or their rows of `accepted`, side by side."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from eventgate.checking.checks import check
from eventgate.checking.fingerprint import fingerprints
from eventgate.checking.slot_values import own_values, slots_type
from eventgate.contract import Contract
from eventgate.fields import Field, places_of
from eventgate.formats.records import make_records
from eventgate.store import Catalog
from eventgate.support import strict_json
from eventgate_ops.inspection.payloads import as_corrected, as_received, document, masked_document
from eventgate_ops.render.excerpts import excerpts
from eventgate_ops.render.masking import MASK, Masking

_MOST_READINGS = 64


class Value(NamedTuple):
    compared: object
    shown: str | None
    invalid: bool = False
    """It is shown as it was written."""


ABSENT, ERASED = Value(None, None), Value("erased", None)


class RecordValues(NamedTuple):
    by_field: Mapping[str, Value]
    lacking: str | None = None
    """Why there are none: `erased`, `unreadable` or `not-kept`."""


def values_of(
    catalog: Catalog,
    contract: Contract,
    masking: Masking,
    rows: Sequence[dict[str, Any]],
    accepted: Mapping[bytes, dict[str, Any]],
) -> list[RecordValues]:
    """For rows with evidence and a `fingerprint`. `accepted` has rows of that table by fingerprint."""
    kept = {row["record_id"]: one for row in rows if (one := as_corrected(row) or as_received(row))}
    slots = {}
    if kept:
        ids, payloads, attributes, read_as = zip(*kept.values(), strict=True)
        checked = check(contract, make_records(ids, payloads, attributes=attributes, read_as=read_as))
        slots = dict(zip(checked["record_id"].to_pylist(), checked["values"].to_pylist(), strict=True))

    def of_row(row: dict[str, Any]) -> RecordValues:
        if one := kept.get(row["record_id"]):
            parsed = document(contract, one)
            if parsed is None:
                return RecordValues({}, "unreadable")
            return RecordValues(dict(_of_payload(contract, masking, parsed, slots[one.record_id])))
        if twin := accepted.get(row["fingerprint"]):  # a duplicate has the values of the record that it copies
            return RecordValues(dict(_of_accepted(catalog, twin)))
        return RecordValues({}, "not-kept" if row["no_payload"] else "erased")

    return list(map(of_row, rows))


def compared(
    contract: Contract, masking: Masking, records: Sequence[RecordValues], length: int
) -> Iterator[dict[str, Any]]:
    """For each field its `values`, whether it `differs`, and `excerpts` of about this length that show where."""
    for field in contract.stored.fields if any(record.by_field for record in records) else ():
        if contract.case_of(field) and not any(field.name in record.by_field for record in records):
            continue
        values = [record.by_field.get(field.name, ABSENT) for record in records]
        gaps = [one.lacking or (value is ERASED and "erased") for one, value in zip(records, values, strict=True)]
        known = [value.compared for value, gap in zip(values, gaps, strict=True) if not gap]
        differs = field.spec.compare and any(value != known[0] for value in known)
        # Documents may be spelt differently long before the place where they differ.
        spelt = [v.compared if differs and field.is_document and not v.invalid else v.shown for v in values]
        short = excerpts(
            [masking.value(field, v.shown and text) for v, text in zip(values, spelt, strict=True)], length
        )
        yield {
            "field": field.name,
            "values": [masking.value(field, value.shown) for value in values],
            "differs": differs,
            "excerpts": [f"[{gap.replace('-', ' ')}]" if gap else text for gap, text in zip(gaps, short, strict=True)],
        }


def _of_payload(
    contract: Contract, masking: Masking, parsed: dict[str, Any], slots: dict[str, Any]
) -> Iterator[tuple[str, Value]]:
    masked, (form, values) = masked_document(contract, masking, parsed), own_values(contract, slots)
    for field, value in zip(contract.stored.fields_of(form), values.values(), strict=True):
        if value is None and (written := _written(field, parsed)):
            yield field.name, Value(("as written", written), _written(field, masked) or MASK, invalid=True)
        else:
            yield field.name, _typed(field, value)


def _of_accepted(catalog: Catalog, row: dict[str, Any]) -> Iterator[tuple[str, Value]]:
    """A row that no longer gives its fingerprint has been erased from."""
    if not (version := catalog.version(row["_contract_version"])):
        return
    contract, sensitive = version.contract.stored, Masking.of(catalog).hides
    # Through Arrow, since BigQuery gives a decimal without its trailing zeros.
    slots = pa.scalar({slot: row[column] for slot, column in version.stored_as.items()}, slots_type(contract))
    form, stored = own_values(contract, slots.as_py())
    judged = next((one for one in _readings(stored) if _fingerprint(form, one) == row["_fingerprint"]), None)
    for field, value in zip(contract.fields_of(form), (judged or stored).values(), strict=True):
        erased = judged is None and sensitive(field) and value in (None, [])
        yield field.name, ERASED if erased else _typed(field, value)


def _readings(stored: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """BigQuery gives an empty array for a null one."""
    empty = [column for column, value in stored.items() if value == []]
    some = (chosen for size in range(len(empty)) for chosen in itertools.combinations(empty, size))
    for absent in itertools.islice(itertools.chain([empty], some), _MOST_READINGS):
        yield stored | dict.fromkeys(absent)


def _fingerprint(form: Contract, values: dict[str, Any]) -> bytes:
    columns = {field.column: pa.array([values[field.column]], field.column_type.arrow()) for field in form.fields}
    return fingerprints(form.fields, columns, np.ones(1, bool))[0].as_py()


def _typed(field: Field, value: Any) -> Value:
    if value is None:
        return ABSENT
    if field.is_document:
        return Value(field.canonical(pa.array([value]))[0].as_py(), value)
    return Value(field.amount(value), field.shown(value))


def _written(field: Field, parsed: Any) -> str | None:
    for place in places_of([field]):
        node = parsed
        for key in place.path:
            node = node.get(key) if isinstance(node, dict) else None
        if node is not None:
            return strict_json.dumps(node)
    return None
