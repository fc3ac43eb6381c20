"""From verdicts to the rows of `accepted`, `duplicates` and `rejections`, and their counts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import reasons_of
from eventgate.contract.model import Contract
from eventgate.formats.records import TIME
from eventgate.judging.counts import Counts
from eventgate.judging.tables import (
    DETAILS,
    DUPLICATES,
    EVIDENCE,
    REJECTIONS,
    TEXTS,
    VARIANT,
    Table,
    accepted_table,
    with_variant,
)
from eventgate.judging.verdicts import Verdicts
from eventgate.support.arrays import Mask, fixed_width, flat
from eventgate.support.hashes import sha256_of_each
from eventgate.support.secret import read_secret

VERDICT_TABLES = ("accepted", "duplicates", "rejections")
MAX_DETAILS = 20
"""`reasons` is always complete; `details` explains this many of them at most."""


@dataclass(frozen=True)
class Judged:
    rows: dict[str, pa.Table]
    """By table. They have no time judged until they are stamped or committed."""
    counts: Counts
    """The verdicts alone: `received` and `redelivered` are the reader's to count."""


def verdict_tables(contract: Contract, stored_as: Mapping[str, str] | None = None) -> dict[str, Table]:
    """The three tables as this contract fills them."""
    types = {(stored_as or {}).get(slot.column, slot.column): slot.column_type for slot in contract.slots.all}
    rejections = with_variant(REJECTIONS) if contract.cases else REJECTIONS
    return {table.name: table for table in (accepted_table(types), DUPLICATES, rejections)}


def rows_of(contract: Contract, verdicts: Verdicts, run_id: str) -> Judged:
    rejections, reasons = _rejections(contract, verdicts)
    columns = (_accepted(contract, verdicts), _pick(verdicts, verdicts.duplicate, *_KEYS), rejections)
    constants = {"run_id": run_id, "contract_version": contract.version, "payload_uri": None}
    rows = {
        name: _table(table, given, constants)
        for (name, table), given in zip(verdict_tables(contract).items(), columns, strict=True)
    }
    accepted, duplicates, rejected = map(len, rows.values())
    return Judged(rows, Counts(accepted=accepted, duplicates=duplicates, rejected=rejected, reasons=reasons))


def as_stored(name: str, rows: pa.Table, stored_as: Mapping[str, str]) -> pa.Table:
    """Rows under the column names that a store keeps them in."""
    return rows.rename_columns(dict(stored_as)) if name == "accepted" else rows


def stamped(table: Table, rows: pa.Table, time: datetime) -> pa.Table:
    """Rows with their time judged, for a stream that takes no part in commits."""
    return rows.add_column(
        list(table.columns).index(table.stamp), table.stamp, pa.repeat(pa.scalar(time, TIME), len(rows))
    )


_KEYS = ("record_id", "event_id", "fingerprint", "received_at")


def _pick(verdicts: Verdicts, rows: Mask, *names: str) -> dict[str, pa.Array]:
    picked = verdicts.checked.select(names)
    picked = picked if rows.all() else picked.filter(rows)
    return {name: flat(picked[name]) for name in names}


def _table(table: Table, given: Mapping[str, pa.Array], constants: Mapping[str, object]) -> pa.Table:
    schema, length = table.schema(stamped=False), len(next(iter(given.values())))
    columns = [
        given[field.name]
        if field.name in given
        else pa.repeat(pa.scalar(constants[field.name.lstrip("_")], field.type), length)
        for field in schema
    ]
    return pa.table(columns, schema)


def _accepted(contract: Contract, verdicts: Verdicts) -> dict[str, pa.Array]:
    picked = _pick(verdicts, verdicts.accepted, *_KEYS, "extra", "warnings", "values")
    values = zip((slot.column for slot in contract.slots.all), picked.pop("values").flatten(), strict=True)
    picked["extra"] = read_secret(contract.secret).seal_each(picked["extra"], picked["record_id"])
    return dict(values) | {f"_{name}": column for name, column in picked.items()}


def _rejections(contract: Contract, verdicts: Verdicts) -> tuple[dict[str, pa.Array], Counter[str]]:
    rejected = verdicts.rejected
    picked = _pick(verdicts, rejected, *_KEYS, "payload", "attributes", "source", "line", "read_as", "faults")
    findings, reasons = _findings(contract, picked.pop("faults"), verdicts.group_faults[rejected])
    secret = read_secret(contract.secret)
    digests = fixed_width(sha256_of_each(picked["payload"]).hex().encode(), 64).view(pa.string())
    picked["read_as"] = picked["read_as"].cast(pa.string())  # a run over files holds it as a dictionary
    picked |= {name: secret.seal_each(picked[name], picked["record_id"]) for name in EVIDENCE}

    def values_in(column: str) -> pa.Array:
        return flat(pc.struct_field(verdicts.checked["values"], [column]).filter(rejected))

    event_time, case_name = contract.event_time, contract.slots.of_case_name
    time = values_in(event_time.column).cast(TIME) if event_time else pa.nulls(len(picked["payload"]), TIME)
    if case_name:
        findings[VARIANT] = values_in(case_name.column)
    located = pc.binary_join_element_wise(picked["source"], picked.pop("line").cast(pa.string()), ":")
    return picked | findings | {
        "payload_sha256": secret.keyed_each(digests),
        "source": pc.coalesce(located, picked["source"]),
        "event_time": time,
    }, reasons


def _findings(
    contract: Contract, faults: pa.Array, group_faults: np.ndarray
) -> tuple[dict[str, pa.Array], Counter[str]]:
    """Works out each distinct set of faults once."""
    own = faults.fill_null(b"").dictionary_encode()
    kinds, positions, sizes = np.unique(
        own.indices.to_numpy() * 4 + group_faults, return_inverse=True, return_counts=True
    )
    sets = [
        reasons_of(contract, int.from_bytes(own.dictionary[kind // 4].as_py(), "little") | kind % 4)
        for kind in kinds.tolist()
    ]
    codes = [sorted({reason.code for reason in reasons}) for reasons in sets]
    counted: Counter[str] = Counter()
    for found, size in zip(codes, sizes.tolist(), strict=True):
        counted.update(dict.fromkeys(found, size))
    # A record goes to the first owner named on one of its fields or rules, and otherwise to the contract's.
    default = contract.spec.owner
    owners = [next((reason.owner for reason in reasons if reason.owner != default), default) for reasons in sets]
    distinct = {
        "reasons": pa.array(codes, TEXTS.arrow()),
        "details": pa.array(
            [[reason._asdict() for reason in reasons[:MAX_DETAILS]] for reasons in sets], DETAILS.arrow()
        ),
        "owner": pa.array(owners, pa.string()),
    }
    return {name: values.take(positions) for name, values in distinct.items()}, counted
