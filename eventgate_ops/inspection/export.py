"""Open rejections as a file: CSV for a spreadsheet, or JSON Lines to correct and replay."""

import base64
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from eventgate.contract import Contract
from eventgate.store import Selection, Store
from eventgate.support import locations, strict_json
from eventgate.support.arrays import flat
from eventgate.support.errors import InvalidInput
from eventgate.support.secret import NO_SECRET, NoSecret
from eventgate_ops.inspection.audit import record_view
from eventgate_ops.inspection.payloads import (
    Kept,
    as_corrected,
    as_received,
    document,
    masked_document,
    shown_payload,
    with_payloads,
)
from eventgate_ops.render.masking import MASK, Masking
from eventgate_ops.render.spreadsheet import spreadsheet_safe

_HEADINGS = ["recordId", "eventId", "reasons", "messages", "owner", "source", "receivedAt", "runId"]


def export(store: Store, selection: Selection, location: str, *, actor: str, unmasked: bool = False) -> int:
    """The suffix chooses the format. Returns the number of records. An export of unmasked payloads is audited."""
    kind = location.rpartition(".")[2].lower()
    if kind not in ("csv", "jsonl"):
        raise InvalidInput(f"--export {location}: end the name with .csv or .jsonl")
    catalog = store.existing()
    masking = Masking() if unmasked else Masking.of(catalog)
    secret = catalog.secret() if kind == "jsonl" else NO_SECRET
    try:
        with locations.open_write(location) as file:
            if unmasked or (kind == "jsonl" and not masking.columns):
                record_view(store, "export", actor, {"file": locations.absolute(location)})
            if kind == "csv":
                return _write_csv(file, store.rejections.with_details(selection), masking)
            return _write_lines(file, store.evidence.of_selection(selection), catalog.contract, masking, secret)
    except OSError as error:
        raise InvalidInput(f"cannot write {location}: {error.strerror}; give another --export") from error


def _write_csv(file: BinaryIO, pieces: Iterator[pa.Table], masking: Masking) -> int:
    file.write("\ufeff".encode())  # without it, Excel does not read UTF-8
    count = 0
    with pyarrow.csv.CSVWriter(file, pa.schema([(name, pa.string()) for name in _HEADINGS])) as writer:
        for rows in pieces:
            details, events = flat(rows["details"]), rows["event_id"]
            messages = pa.ListArray.from_arrays(details.offsets, details.values.field("message"))
            columns = [
                rows["record_id"],
                pc.if_else(events.is_valid(), MASK, events) if masking.hides_event_ids else events,
                pc.binary_join(rows["reasons"], " "),
                pc.binary_join(messages, "; "),
                rows["owner"],
                rows["source"],
                pc.strftime(rows["received_at"], "%Y-%m-%dT%H:%M:%SZ"),
                rows["run_id"],
            ]
            safe = [spreadsheet_safe(column.cast(pa.string())) for column in columns]
            writer.write_table(pa.table(safe, _HEADINGS))
            count += len(rows)
    return count


def _write_lines(
    file: BinaryIO, pieces: Iterator[pa.Table], contract: Contract, masking: Masking, secret: NoSecret
) -> int:
    count = 0
    for rows in (part for piece in pieces for part in with_payloads(piece, secret)):
        for row in rows.to_pylist():
            line = {
                "recordId": row["record_id"],
                "eventId": masking.event_id(row["event_id"]),
                "reasons": row["reasons"],
            }
            line |= _payload(contract, masking, as_corrected(row) or as_received(row))
            file.write(strict_json.dumps(line).encode() + b"\n")
        count += len(rows)
    return count


def _payload(contract: Contract, masking: Masking, kept: Kept | None) -> dict[str, Any]:
    if kept and (parsed := document(contract, kept)) is not None:
        return {"payload": masked_document(contract, masking, parsed)}
    if kept and kept.decoding(contract):
        # As text, bytes would come back as a correction, and a later schema could no longer decode them.
        return {"payload": None, "payloadBase64": MASK if masking.columns else base64.b64encode(kept.payload).decode()}
    return {"payload": shown_payload(contract, masking, kept)}
