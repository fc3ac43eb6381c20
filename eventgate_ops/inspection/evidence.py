"""All that the store knows of one record, beside the other records of its event."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from eventgate.contract import Contract
from eventgate.formats.payloads.column_names import match_columns
from eventgate.store import Store
from eventgate.store.questions.evidence import Findings
from eventgate.support.secret import NoSecret
from eventgate_ops.inspection.audit import record_view
from eventgate_ops.inspection.payloads import as_corrected, as_received, shown_payload, with_payloads
from eventgate_ops.inspection.record_search import UnknownRecord
from eventgate_ops.inspection.record_values import compared, values_of
from eventgate_ops.render.masking import MASK, Masking

MAX_PEERS = 20


def evidence(
    store: Store, record_id: str, *, viewer: str | None = None, exact: bool = False, excerpt_length: int = 60
) -> dict[str, Any]:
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
        raise UnknownRecord(record_id)
    group, findings, stored, history = file
    rows = [row for part in with_payloads(group, secret) for row in part.to_pylist()]
    rows.sort(key=lambda row: (row["place"], row["record_id"]))
    own, contract = rows[0], catalog.contract
    masking = Masking.of(catalog) if viewer is None else Masking()
    summary, *peers = _summaries(rows, findings)
    if viewer is not None:
        beside = {"peers": [peer["recordId"] for peer in peers]} if peers else {}
        record_view(store, "view-evidence", viewer, {"recordId": record_id, **beside})
    shown = viewer is not None or bool(masking.columns)
    number = history[-1].contract_version if history else None
    number = number or own["contract_version"] or stored.get(own["fingerprint"], {}).get("_contract_version")
    version = catalog.version(number) if number else None
    latest = findings.get(record_id) or Findings(record_id, own["reasons"], own["details"], own["owner"])
    values = values_of(catalog, contract, masking, rows, stored)
    return {
        **summary,
        "eventId": masking.event_id(own["event_id"]),
        "settledAt": near and near.settled_at,
        "details": latest.details or [],
        "firstReasons": own["reasons"] or [],
        "owner": latest.owner,
        "contractVersion": number,
        "contractHash": version.contract.hash if version else None,
        "masked": bool(masking.columns),
        "payload": shown_payload(contract, masking, as_received(own)) if shown else None,
        "payloadBase64": own["payload"] if viewer is not None else None,
        "payloadSha256": own["payload_sha256"],
        "readAs": _settings(contract, masking, own["read_as"]),
        "correction": shown_payload(contract, masking, as_corrected(own)) if shown else None,
        "attributes": masking.attributes(json.loads(own["attributes"] or "{}")),
        "unknownKeys": None if viewer is None else _unknown_keys(secret, record_id, stored.values()),
        "peers": peers,
        "peerCount": own["group_size"] - 1,
        "fields": list(compared(contract, masking, values, excerpt_length)),
        "history": [
            {
                "at": row.resolved_at,
                **{key: getattr(row, key) for key in ("state", "reasons", "reference", "actor", "note", "corrected")},
                "contractVersion": row.contract_version,
            }
            for row in history
        ],
    }


def _settings(contract: Contract, masking: Masking, read_as: str | None) -> dict[str, Any] | None:
    settings = json.loads(read_as or "null")
    if settings and "partitions" in settings and masking.columns:
        settings["partitions"] = dict.fromkeys(settings["partitions"], MASK)
    if settings and "header" in settings:
        header = settings["header"]
        read = {at for form in contract.forms.values() for at in match_columns(form.fields, header).positions.values()}
        settings["header"] = [name if at in read else masking.new_key(name) for at, name in enumerate(header)]
    return settings


def _unknown_keys(secret: NoSecret, record_id: str, accepted: Iterable[dict[str, Any]]) -> str | None:
    """The `_extra` of an accepted record. If it is sealed, this is the one way to read it."""
    rows = [{"_record_id": record_id, "_extra": row["_extra"]} for row in accepted if row["_record_id"] == record_id]
    extras = pa.Table.from_pylist(rows, pa.schema([("_record_id", pa.string()), ("_extra", pa.string())]))
    return next(iter(secret.unseal_columns(extras, "_extra")["_extra"].to_pylist()), None)


def _summaries(rows: list[dict[str, Any]], findings: dict[str, Findings]) -> Iterator[dict[str, Any]]:
    """`sameAs` names an earlier row with the same value or, for an invalid record, the same payload."""
    values = [row["fingerprint"] or _same_bytes(row) for row in rows]
    for row, value in zip(rows, values, strict=True):
        first = rows[values.index(value)]
        yield {
            "recordId": row["record_id"],
            "state": row["state"],
            "reasons": found.reasons if (found := findings.get(row["record_id"])) else [],
            "source": row["source"],
            "receivedAt": row["received_at"],
            "runId": row["run_id"],
            "valid": row["fingerprint"] is not None,
            "payloadState": "never-kept" if row["no_payload"] else "erased" if row["payload"] is None else "kept",
            "sameAs": None if first is row else first["record_id"],
            "equalRecords": (row["of_value"] or values.count(value)) - 1,
        }


def _same_bytes(row: dict[str, Any]) -> object:
    return (row["payload_sha256"] or row["record_id"], row["attributes"], row["correction"])
