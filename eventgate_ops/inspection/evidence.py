"""All that the store knows of one record, beside the other records of its event."""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from eventgate.checking.checks import check
from eventgate.checking.slot_values import own_values
from eventgate.contract import Contract
from eventgate.fields import Field, places_of
from eventgate.store import Catalog, Store
from eventgate.store.questions.evidence import Findings
from eventgate.support import strict_json
from eventgate.support.errors import InvalidInput
from eventgate.support.secret import NoSecret
from eventgate_ops.inspection.audit import record_view
from eventgate_ops.inspection.payloads import (
    as_corrected,
    as_received,
    document,
    masked_document,
    shown_payload,
    with_payloads,
)
from eventgate_ops.render.masking import MASK, Masking

MAX_PEERS = 20


def evidence(store: Store, record_id: str, *, viewer: str | None = None, exact: bool = False) -> dict[str, Any]:
    """With a `viewer`, nothing is masked and the bytes as received are given, which is audited.

    Without one, nothing is written, sensitive values are masked, and there is a payload only if it is masked.
    Each of `fields` has one value for the record and then one for each of `peers`.
    """
    with store.reading():
        catalog = store.existing()
        secret = catalog.secret()
        near = None if exact else store.settled.near_record(catalog, record_id)
        file = store.evidence.of_record(record_id, peers=MAX_PEERS, scope=near)
    if not file:
        raise InvalidInput(f"the store has no record {record_id}; `eventgate rejections` lists the open ones")
    group, findings, stored, history = file
    rows = [row for part in with_payloads(group, secret) for row in part.to_pylist()]
    rows.sort(key=lambda row: (row["place"], row["record_id"]))
    own, contract = rows[0], catalog.contract
    masking = Masking.of(catalog) if viewer is None else Masking()
    if viewer is not None:
        record_view(store, "view-evidence", viewer, {"recordId": record_id})
    shown = viewer is not None or bool(masking.columns)
    number = history[-1].contract_version if history else None
    number = number or own["contract_version"] or stored.get(own["fingerprint"], {}).get("_contract_version")
    version = catalog.version(number) if number else None
    latest = findings.get(record_id) or Findings(record_id, own["reasons"], own["details"], own["owner"])
    return {
        **_summary(own, findings),
        "eventId": masking.event_id(own["event_id"]),
        "settledAt": near and near.settled_at,
        "details": latest.details or [],
        "firstReasons": own["reasons"] or [],
        "owner": latest.owner,
        "contractVersion": number,
        "contractHash": version.contract.hash if version else None,
        "masked": bool(masking.columns),
        "payloadState": "never-kept" if own["no_payload"] else "erased" if own["payload"] is None else "kept",
        "payload": shown_payload(contract, masking, as_received(own)) if shown else None,
        "payloadBase64": own["payload"] if viewer is not None else None,
        "payloadSha256": own["payload_sha256"],
        "readAs": _settings(masking, own["read_as"]),
        "correction": shown_payload(contract, masking, as_corrected(own)) if shown else None,
        "attributes": {
            name: MASK if masking.columns else value for name, value in json.loads(own["attributes"] or "{}").items()
        },
        "unknownKeys": None if viewer is None else _unknown_keys(secret, record_id, stored.values()),
        "peers": [_summary(row, findings) for row in rows[1:]],
        "peerCount": own["group_size"] - 1,
        "fields": _compared(contract, masking, [_values(catalog, masking, row, stored) for row in rows]),
        "history": [
            {
                "at": row.resolved_at,
                **{key: getattr(row, key) for key in ("state", "reasons", "reference", "actor", "note", "corrected")},
                "contractVersion": row.contract_version,
            }
            for row in history
        ],
    }


def _settings(masking: Masking, read_as: str | None) -> dict[str, Any] | None:
    settings = json.loads(read_as or "null")
    if settings and "partitions" in settings and masking.columns:
        settings["partitions"] = dict.fromkeys(settings["partitions"], MASK)
    return settings


def _unknown_keys(secret: NoSecret, record_id: str, accepted: Iterable[dict[str, Any]]) -> str | None:
    """The `_extra` of an accepted record. If it is sealed, this is the one way to read it."""
    rows = [{"_record_id": record_id, "_extra": row["_extra"]} for row in accepted if row["_record_id"] == record_id]
    extras = pa.Table.from_pylist(rows, pa.schema([("_record_id", pa.string()), ("_extra", pa.string())]))
    return next(iter(secret.unseal_columns(extras, "_extra")["_extra"].to_pylist()), None)


def _summary(row: dict[str, Any], findings: dict[str, Findings]) -> dict[str, Any]:
    return {
        "recordId": row["record_id"],
        "state": row["state"],
        "reasons": found.reasons if (found := findings.get(row["record_id"])) else [],
        "source": row["source"],
        "receivedAt": row["received_at"],
        "runId": row["run_id"],
    }


Values = dict[str, tuple[object, str | None]]
"""By field name: what to compare, and what to show."""


def _values(catalog: Catalog, masking: Masking, row: dict[str, Any], stored: dict[bytes, dict[str, Any]]) -> Values:
    """Empty if nothing of the record can be read."""
    contract = catalog.contract
    kept = as_corrected(row) or as_received(row)
    if kept is None:
        twin = stored.get(row["fingerprint"])  # a duplicate has the values of the accepted record that it copies
        version = catalog.version(twin["_contract_version"]) if twin else None
        if not twin or not version:
            return {}
        slots = {slot: twin[column] for slot, column in version.stored_as.items()}
        return {field.name: _typed(field, value) for field, value in _own(version.contract, slots).items()}
    parsed = document(contract, kept)
    if parsed is None:
        return {}
    masked, values = masked_document(contract, masking, parsed), Values()
    for field, value in _own(contract, check(contract, kept.as_records())["values"][0].as_py()).items():
        values[field.name] = _typed(field, value)
        if value is None and (written := _written(field, parsed)):
            values[field.name] = ("as written", written), _written(field, masked)
    return values


def _own(contract: Contract, slots: dict[str, Any]) -> dict[Field, Any]:
    """The common fields and those of the record's case."""
    form, values = own_values(contract, slots)
    return dict(zip(contract.stored.fields_of(form), values.values(), strict=True))


def _typed(field: Field, value: Any) -> tuple[object, str | None]:
    if value is None:
        return None, None
    if field.is_document:
        return field.canonical(pa.array([value]))[0].as_py(), value
    # BigQuery gives an empty array for a null one.
    return None if value == [] else field.amount(value), field.shown(value)


def _written(field: Field, parsed: Any) -> str | None:
    for place in places_of([field]):
        node = parsed
        for key in place.path:
            node = node.get(key) if isinstance(node, dict) else None
        if node is not None:
            return strict_json.dumps(node)
    return None


def _compared(contract: Contract, masking: Masking, records: list[Values]) -> list[dict[str, Any]]:
    fields = []
    for field in contract.stored.fields if any(records) else ():
        if contract.case_of(field) and not any(field.name in values for values in records):
            continue
        pairs = [values.get(field.name, (None, None)) for values in records]
        readable = [pair[0] for pair, values in zip(pairs, records, strict=True) if values]
        fields.append(
            {
                "field": field.name,
                "values": [masking.value(field, shown) for _, shown in pairs],
                "differs": field.spec.compare and any(value != readable[0] for value in readable),
            }
        )
    return fields
