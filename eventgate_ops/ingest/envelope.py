"""The small JSON envelope, or Avro file, that `check` judges."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from eventgate.checking.checks import check
from eventgate.checking.slot_values import field_columns
from eventgate.contract import Contract
from eventgate.formats.files import plan_file, read_split
from eventgate.formats.files.content import AVRO_MAGIC
from eventgate.formats.files.envelopes import from_base64
from eventgate.formats.payloads.read_as import DECODED
from eventgate.formats.records import attributes_json, make_records
from eventgate.judging.rows import rows_of
from eventgate.judging.verdicts import judge
from eventgate.support import strict_json
from eventgate.support.errors import InvalidInput
from eventgate.support.scratch import scratch_folder
from eventgate.support.secret import read_secret
from eventgate_ops.render.masking import MASK

MAX_CHARACTERS, MAX_RECORDS = 1_000_000, 100
_MAX_BYTES = 4 * MAX_CHARACTERS + 3  # four bytes to a character, and a byte order mark
_KEYS = ({"recordId", "payload"}, {"recordId", "data"}, {"recordId", "data", "attributes"})
_RECORD_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


def judge_envelope(contract: Contract, file: BinaryIO) -> dict[str, Any]:
    read_secret(contract.secret)
    data = file.read(_MAX_BYTES + 1)
    records = _read_container(contract, data) if data.startswith(AVRO_MAGIC) else _read_envelope(data)
    judged = rows_of(contract, judge(contract, check(contract, records)), "check")
    replace(judged.counts, received=len(records)).checked()
    rows = judged.rows
    copies = defaultdict(list)
    for row in rows["duplicates"].to_pylist():
        copies[row["event_id"]].append(row["record_id"])
    accepted, duplicates = [], []
    for row in field_columns(contract, rows["accepted"]).sort_by("_event_id").to_pylist():
        event_id = row["_event_id"]
        record_ids = sorted([row["_record_id"], *copies[event_id]])
        values = {field.column: row[field.column] for field in contract.stored.fields}
        hidden = (field for field in contract.stored.fields if field.sensitive)
        values |= {one.column: MASK for one in hidden if values[one.column] is not None or not contract.case_of(one)}
        values |= {"warnings": row["_warnings"]} if row["_warnings"] else {}
        accepted.append({"eventId": event_id} | values | {"eventId": event_id, "recordIds": record_ids})
        if copies[event_id]:
            duplicates.append({"eventId": event_id, "recordIds": record_ids, "collapsed": len(copies[event_id])})
    quarantined = [
        {"recordId": row["record_id"], "eventId": row["event_id"], "reasons": row["reasons"]}
        for row in rows["rejections"].sort_by("record_id").to_pylist()
    ]
    return {
        "accepted": accepted,
        "duplicates": duplicates,
        "quarantined": quarantined,
        "inputRecords": len(records),
        "acceptedSourceRecords": len(rows["accepted"]) + len(rows["duplicates"]),
        "quarantinedRecords": len(quarantined),
    } | dict.fromkeys(("rawPayloadIncluded", "durablyStored", "messagesAcknowledged", "productionApproval"), False)


def _read_envelope(data: bytes) -> pa.Table:
    try:
        if len(data) > _MAX_BYTES or len(text := data.decode("utf-8-sig")) > MAX_CHARACTERS:
            raise InvalidInput(f"the envelope is over {MAX_CHARACTERS:,} characters; use `eventgate run` for more")
        envelope = strict_json.loads(text.encode())
    except InvalidInput:
        raise
    except ValueError as error:
        raise InvalidInput(f"the envelope is not strict JSON in UTF-8: {error}") from error
    if type(envelope) is not dict or envelope.keys() != {"records"} or type(envelope["records"]) is not list:
        raise InvalidInput('expected exactly {"records": [{"recordId": ..., "payload": ...}, ...]}')
    if not 1 <= len(envelope["records"]) <= MAX_RECORDS:
        raise InvalidInput(f"expected 1 to {MAX_RECORDS} records; use `eventgate run` for more")
    rows: dict[str, tuple[bytes, str | None, str | None]] = {}
    for number, record in enumerate(envelope["records"], 1):
        if type(record) is not dict or record.keys() not in _KEYS:
            raise InvalidInput(f"record {number}: expected exactly the keys recordId and payload, or a message's data")
        record_id = record["recordId"]
        if type(record_id) is not str or not _RECORD_ID.fullmatch(record_id):
            raise InvalidInput(f"record {number}: expected a recordId matching {_RECORD_ID.pattern}")
        if record_id in rows:
            raise InvalidInput(f"record {number}: the recordId {record_id} is repeated")
        rows[record_id] = _message(record, number) if "data" in record else _written(record)
    payloads, attributes, read_as = zip(*rows.values(), strict=True)
    return make_records(list(rows), payloads, attributes=attributes, read_as=read_as)


def _written(record: dict[str, Any]) -> tuple[bytes, None, str]:
    return strict_json.dumps(record["payload"]).encode(), None, DECODED


def _message(record: dict[str, Any], number: int) -> tuple[bytes, str | None, None]:
    data, attributes = record["data"], record.get("attributes", {})
    if type(data) is not str or (payload := from_base64(data.encode())) is None:
        raise InvalidInput(f"record {number}: expected data in Base64")
    if type(attributes) is not dict or not all(type(value) is str for value in attributes.values()):
        raise InvalidInput(f"record {number}: expected attributes as an object of strings")
    return payload, attributes_json(attributes), None


def _read_container(contract: Contract, data: bytes) -> pa.Table:
    """Its records have the ids that `run` gives them."""
    if len(data) > _MAX_BYTES:
        raise InvalidInput(f"the Avro file is over {_MAX_BYTES:,} bytes; use `eventgate run` for more")
    with scratch_folder() as scratch:
        (path := Path(scratch, "input.avro")).write_bytes(data)
        try:
            splits = plan_file(contract, str(path), scratch=scratch).splits
        except InvalidInput as error:
            raise InvalidInput(str(error).removeprefix(f"{path}: ")) from error
        if not 1 <= sum(split.part.rows for split in splits) <= MAX_RECORDS:
            raise InvalidInput(f"expected 1 to {MAX_RECORDS} records; use `eventgate run` for more")
        return pa.concat_tables(read_split(contract, split, received_at=datetime.now(UTC)) for split in splits)
