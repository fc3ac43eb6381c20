"""The evidence kept for records: fetching it, and reading it as a JSON object that a person can correct."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from eventgate.contract import Contract
from eventgate.contract.sizes import Capacity, capacity
from eventgate.fields import Field, places_of
from eventgate.formats.payloads.binary.decoders import AS_DECODED, Decoding
from eventgate.formats.payloads.column_names import distinct_names, match_columns
from eventgate.formats.payloads.csv_text import split_rows
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.payloads.key_trees import Branch, key_tree
from eventgate.formats.payloads.read_as import of_correction, readings, settings_of
from eventgate.formats.payloads.reading import read_cells
from eventgate.formats.records import make_records
from eventgate.judging.tables import EVIDENCE
from eventgate.support import locations, strict_json
from eventgate.support.arrays import flat, mask, nulls, patch
from eventgate.support.errors import RunFailed
from eventgate.support.secret import NoSecret
from eventgate_ops.render.masking import MASK, Masking

_SLICE_BYTES = 32 << 20
_FILES_AT_ONCE = 8


def with_payloads(rows: pa.Table, secret: NoSecret, read_by: Contract | None = None) -> Iterator[pa.Table]:
    """The rows in parts of bounded size, also once read. Large payloads are fetched, and all evidence is unsealed."""
    return (secret.unseal_columns(part, *EVIDENCE, "correction") for part in _fetched(rows, read_by))


def _fetched(rows: pa.Table, read_by: Contract | None) -> Iterator[pa.Table]:
    room = capacity(read_by, _SLICE_BYTES) if read_by else Capacity(len(rows) + 1, _SLICE_BYTES)
    elsewhere = mask(rows["payload_uri"].is_valid()) & nulls(rows["payload"])
    here = rows.filter(~elsewhere) if elsewhere.any() else rows
    step = min(room.records, len(here) // (here.nbytes // room.bytes + 1) + 1)
    yield from (here.slice(start, step) for start in range(0, len(here), step))
    large = rows.filter(elsewhere)
    for start in range(0, len(large), _FILES_AT_ONCE):
        part = large.slice(start, _FILES_AT_ONCE)
        uris = flat(part["payload_uri"])
        payloads = patch(flat(part["payload"]).cast(pa.binary()), ~nulls(uris), uris, _fetch)
        yield part.set_column(part.schema.get_field_index("payload"), "payload", payloads)


def _fetch(uri: str) -> bytes | None:
    """None if the file is gone, which is missing evidence. A folder that cannot be read is a failure."""
    try:
        return locations.read_bytes(uri)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RunFailed(f"could not read the evidence {uri}: {error.strerror}") from error


class Kept(NamedTuple):
    """A payload, with all that says how to read it."""

    record_id: str
    payload: bytes
    attributes: str | None
    read_as: str | None

    def as_records(self) -> pa.Table:
        return make_records([self.record_id], [self.payload], attributes=self.attributes, read_as=self.read_as)

    def decoding(self, contract: Contract) -> Decoding | None:
        """None unless it is Avro or Protobuf."""
        if not contract.spec.payload and settings_of(self.read_as).get("kind") != "avro":
            return None
        ((_, _, decoding),) = readings(contract, self.as_records())
        return decoding if decoding and decoding.encoding != AS_DECODED else None


def as_received(row: dict[str, Any]) -> Kept | None:
    """Of a row with evidence."""
    return None if row["payload"] is None else Kept(*(row[key] for key in Kept._fields))


def as_corrected(row: dict[str, Any]) -> Kept | None:
    if row["correction"] is None:
        return None
    return Kept(row["record_id"], row["correction"], row["attributes"], of_correction(row["read_as"]))


def _decoded(contract: Contract, kept: Kept) -> bytes | None:
    """The payload itself, if it needs no decoding. None if it does not decode."""
    decoding = kept.decoding(contract)
    text = next(decoding.texts([kept.payload])) if decoding else kept.payload
    return text if isinstance(text, bytes) else None


def document(contract: Contract, kept: Kept) -> dict[str, Any] | None:
    """The payload as a JSON object of the same meaning. None if it cannot be read as one."""
    payload, settings = kept.payload, settings_of(kept.read_as)
    if settings.get("kind") != "csv":
        value = None if settings.get("kind") == "envelope" else read_payload(_decoded(contract, kept) or b"")
        return value if isinstance(value, dict) else None
    header = settings["header"]
    columns, _ = split_rows(pa.array([payload]), settings, contract.spec.files)
    if columns[0].null_count:
        return None
    form = contract
    if contract.cases:
        ((_, form, _),) = read_cells(contract, kept.as_records())
    cells, positions = [column[0].as_py() for column in columns], match_columns(form.fields, header).positions
    found: dict[str, Any] = {
        name: cell
        for position, (name, cell) in enumerate(zip(distinct_names(header), cells, strict=True))
        if position not in positions.values() and (cell or (header[position].strip() and not contract.cases))
    }
    places = {place.name: place for place in places_of(form.fields)}
    for name, position in positions.items():
        field, node = places[name], found
        for key in field.path[:-1]:
            if not isinstance(node.get(key), dict):
                node[key] = {}
            node = node[key]
        node[field.path[-1]] = _cell_value(contract, field, cells[position])
    return found


def _cell_value(contract: Contract, field: Field, text: str) -> Any:
    if text in contract.spec.files.nulls or (not text and not field.is_text):
        return None
    if field.code_pattern and re.fullmatch(r"[+-]?[0-9]{1,99}", text):  # in quotes, 007 would be a code
        return int(text)
    if field.is_scalar and "string" in field.json_kinds:
        return text
    # `1.000` is no JSON number where the contract has separators of its own.
    if field.spec.thousands_separator or field.spec.decimal_separator != ".":
        return text
    try:
        return strict_json.loads((text.lower() if field.json_kinds == {"boolean"} else text).encode())
    except ValueError:
        return text


def shown_payload(contract: Contract, masking: Masking, kept: Kept | None) -> str | None:
    """The payload as text. Under masking, only what is proved not to be sensitive is left of it."""
    if kept is None:
        return None
    if not masking.columns:
        text = _decoded(contract, kept) or kept.payload
        return text.decode(settings_of(kept.read_as).get("encoding", "utf-8"), "backslashreplace")
    parsed = document(contract, kept)
    return MASK if parsed is None else strict_json.dumps(masked_document(contract, masking, parsed))


def masked_document(contract: Contract, masking: Masking, parsed: dict[str, Any]) -> dict[str, Any]:
    """Unknown keys are masked too, with their names: one may be a sensitive field misspelt, or a value used as a key.

    Where several fields read one value, in one case or in several, only what all of them would show is left.
    """

    def masked(branch: Branch | None, value: Any) -> Any:
        if isinstance(branch, tuple):
            return functools.reduce(lambda left, reader: masked(reader, left), branch, value)
        if isinstance(branch, dict) and isinstance(value, dict):
            unknown = (f"{MASK} {number}" for number in itertools.count(1))
            return dict(
                (key, masked(branch[key], item)) if key in branch else (next(unknown), MASK)
                for key, item in value.items()
            )
        if not isinstance(branch, Field) or masking.hides(branch):
            return None if value is None else MASK
        if branch.members and isinstance(value, list):
            return [masked(key_tree(branch.members), item) for item in value]
        return MASK if isinstance(value, dict) and not branch.is_document else value

    return masked(key_tree(contract.fields), parsed) if masking.columns else parsed
