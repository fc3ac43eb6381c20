"""How a stored payload is read again. These settings are kept with rejections, so they stay readable for ever.

    null                                     JSON; but under a `payload`, a message, unless its id is a file's
    {"kind": "csv", "header": [...], ...}    a row of a CSV file, with `encoding` and its dialect's settings
    {"kind": "parquet", "columns": {...}}    a row of a Parquet file, as JSON
    {"kind": "avro", "schema": "..."}        a record of an Avro container file
    {"kind": "envelope"}                     a line that should have been a Pub/Sub message

`"partitions": {...}` has the values that were read from the folders of its file.
With `"decoded": true`, a payload that would be Avro or Protobuf is given as the JSON that it decodes to.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract
from eventgate.formats.payloads.binary.decoders import AS_DECODED, BINARY, Decoding, avro_decoder, decoding_of
from eventgate.formats.records import FILE_RECORD_ID
from eventgate.support.arrays import Mask, flat, mask, nulls

DECODED = '{"decoded":true}'
NOT_A_MESSAGE = '{"kind":"envelope"}'


def readings(
    contract: Contract, records: pa.Table, shared: str | None = None
) -> Iterator[tuple[Mask, dict[str, Any], Decoding | None]]:
    """Sets of RECORDS, each with its settings and, for Avro and Protobuf, its decoding. `shared` is their `read_as`."""
    column = records["read_as"]
    for read_as in [shared] if shared or column.null_count == len(column) else pc.unique(column).to_pylist():
        rows = np.ones(len(column), bool) if shared else mask(pc.equal(column, read_as)) if read_as else nulls(column)
        settings = settings_of(read_as)
        for part, decoding in _decodings(contract, records, settings):
            if (chosen := rows & part).any():
                yield chosen, settings, decoding


def _decodings(
    contract: Contract, records: pa.Table, settings: dict[str, Any]
) -> Iterator[tuple[Mask | bool, Decoding | None]]:
    decoded = "decoded" in settings
    if settings.get("kind") == "avro":
        yield True, Decoding(avro_decoder(settings["schema"]), AS_DECODED if decoded else BINARY)
    elif "kind" in settings or not contract.spec.payload:
        yield True, None
    else:
        messages = ~mask(pc.match_substring_regex(records["record_id"], FILE_RECORD_ID))
        yield ~messages, None
        attributes = flat(records["attributes"]).fill_null("").dictionary_encode()
        each = (decoding_of(contract, text, decoded=decoded) for text in attributes.dictionary.to_pylist())
        found: dict[Decoding, int] = {}
        numbers = np.array([found.setdefault(one, len(found)) for one in each], int)[attributes.indices.to_numpy()]
        yield from ((messages & (numbers == number), decoding) for decoding, number in found.items())


def settings_of(read_as: str | None) -> dict[str, Any]:
    return json.loads(read_as or "{}")


def of_correction(read_as: str | None) -> str | None:
    """A correction is JSON, written as an export shows the record that it corrects."""
    settings = settings_of(read_as)
    if settings.get("kind") == "avro":
        return json.dumps(settings | {"decoded": True})
    if "partitions" in settings:
        return json.dumps({"decoded": True, "partitions": settings["partitions"]})
    return None if "kind" in settings else DECODED


def decoded_texts(contract: Contract, records: pa.Table, shared: str | None = None) -> list[bytes | None]:
    """The payloads in their order, with Avro and Protobuf as JSON. None for one that does not decode."""
    found = records["payload"].to_pylist()
    for rows, _, decoding in readings(contract, records, shared):
        if decoding:
            positions = np.flatnonzero(rows).tolist()
            for at, text in zip(positions, decoding.texts([found[at] for at in positions]), strict=True):
                found[at] = text if isinstance(text, bytes) else None
    return found
