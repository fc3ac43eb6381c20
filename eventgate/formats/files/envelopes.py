"""JSON Lines of Pub/Sub messages in the REST form, as the records that a stream would make of them."""

import binascii
import functools
import json
from collections.abc import Mapping
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract, restore_contract
from eventgate.contract.reasons import STAND_ALONE
from eventgate.fields.time_text import iso_instant
from eventgate.formats.payloads.read_as import NOT_A_MESSAGE
from eventgate.formats.payloads.reading import read_json
from eventgate.formats.records import FILE_RECORD_ID, RECORDS, TIME, attributes_json
from eventgate.support.arrays import flat, mask, matches, nulls, patch

_KEYS = ("messageId", "publishTime", "data", "attributes")
_MESSAGE_ID = "[!-?A-~]{1,256}"
"""Visible ASCII without `@`, which marks a record whose id was taken."""
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def opened(lines: pa.Table) -> pa.Table:
    """RECORDS of messages, from those of the lines. A line that is no message stays as it is, to be rejected."""
    cells = read_json(_envelope(), flat(lines["payload"]))
    bad = np.logical_or.reduce([cells.faults[fault] for fault in STAND_ALONE if fault in cells.faults])
    wrapped, texts = nulls(cells.by_name["messageId"].text), []
    for key in _KEYS:
        plain, inner = cells.by_name[key], cells.by_name[f"message.{key}"]
        texts.append(pc.if_else(wrapped, inner.text, plain.text) if wrapped.any() else plain.text)
        bad |= np.where(wrapped, *(False if cell.wrong is None else cell.wrong for cell in (inner, plain)))
    ids, times, data, attributes = texts
    # Pub/Sub's own clients cut a time to the microsecond too.
    times = iso_instant(pc.replace_substring_regex(times, r"(\.[0-9]{6})[0-9]{1,3}", r"\1"), None)
    payloads = pa.array(map(from_base64, data.fill_null("").cast(pa.binary()).to_pylist()), pa.binary())
    attributes = patch(attributes, ~nulls(attributes), attributes, _attributes)
    bad |= ~matches(ids, _MESSAGE_ID) | mask(pc.match_substring_regex(ids, FILE_RECORD_ID)) | nulls(payloads)
    bad |= ~mask(pc.greater_equal(times, 0)) | mask(pc.equal(attributes, ""))
    messages = {"record_id": ids, "payload": payloads, "attributes": attributes, "received_at": times.cast(TIME)}
    columns = {name: pc.if_else(bad, lines[name], column) for name, column in messages.items()}
    columns["read_as"] = pc.if_else(bad, NOT_A_MESSAGE, None)
    return pa.table([columns.get(name, lines[name]) for name in RECORDS.names], RECORDS)


def from_base64(text: bytes) -> bytes | None:
    """In either alphabet, with or without padding, as Google's APIs take it."""
    try:
        return binascii.a2b_base64(text.translate(_URL_SAFE) + b"=" * (-len(text) % 4), strict_mode=True)
    except binascii.Error:
        return None


def envelope_line(message_id: str, data: bytes, attributes: Mapping[str, str], published: datetime) -> bytes:
    message = {
        "messageId": message_id,
        "publishTime": published.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "data": binascii.b2a_base64(data, newline=False).decode(),
    }
    return json.dumps(message | ({"attributes": attributes} if attributes else {}), separators=(",", ":")).encode()


def _attributes(text: str) -> str | None:
    """Empty unless they are an object of texts."""
    given = json.loads(text)
    return attributes_json(given) if type(given) is dict and all(type(one) is str for one in given.values()) else ""


@functools.cache
def _envelope() -> Contract:
    """A pull or a push wraps the message in `message`."""
    types = {key: "json" if key == "attributes" else "string" for key in _KEYS}
    fields = {at + key: {"type": type_, "path": at + key} for at in ("", "message.") for key, type_ in types.items()}
    text = json.dumps({"name": "envelope", "version": 1, "identity": "messageId", "fields": fields})
    return restore_contract(text, "envelope", {})
