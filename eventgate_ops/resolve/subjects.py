"""Finds the records that an erasure request is about. The values stay on this machine: no query holds them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import check
from eventgate.checking.protected_values import hashed
from eventgate.checking.slot_values import field_column, slots_of
from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.fields.hashed import HashField
from eventgate.formats.files.envelopes import from_base64
from eventgate.formats.payloads.read_as import NOT_A_MESSAGE, decoded_texts, readings
from eventgate.formats.records import make_records
from eventgate.store import Catalog
from eventgate.support import locations
from eventgate.support.arrays import Mask, flat, mask, null_unless, nulls
from eventgate.support.errors import InvalidInput

_PER_PATTERN = 300
_DATA = r'"data"\s*:\s*"(?P<data>(?:[\w+/-]{4})*(?:[\w+/-]{2,3})?)'
"""As much Base64 as a line has, though it may be cut."""
Named = tuple[Contract, Field, str | None]
"""A version, its field, and the column of a member of that."""


def read_values(location: str) -> list[str]:
    try:
        lines = locations.read_bytes(location).decode("utf-8-sig").splitlines()
    except OSError as error:
        raise InvalidInput(f"cannot read {location}: {error.strerror}; check --values") from error
    except UnicodeError as error:
        raise InvalidInput(f"{location} is not UTF-8; save it so, with one value on each line") from error
    if not (values := [line.strip() for line in lines if line.strip()]):
        raise InvalidInput(f"{location} holds no values; write one on each line")
    return values


class Subjects:
    """The wanted values of one field, which may be an array of plain values, or `array.member`."""

    def __init__(self, catalog: Catalog, name: str, values: Sequence[str], named: Named) -> None:
        self.contract, self.field, self._member = named
        self.latest, self._secret = catalog.contract, catalog.secret().reference
        self._texts = pa.array(sorted(set(values)), pa.string())
        leaf = self._leaf(self.field)
        if leaf is None:
            raise InvalidInput(f"--field {name} is an array of objects; name one of its fields, as {name}.NAME")
        if leaf.spec.case:
            self._texts = (pc.utf8_upper if leaf.spec.case == "upper" else pc.utf8_lower)(self._texts)
        self._ignore_case = bool(leaf.spec.case)
        encodings = {"utf-8", "utf-16-le", "cp1252", *(v.contract.spec.files.encoding for v in catalog.versions)}
        wanted = {*values, *self._texts.to_pylist()}
        binary = any(version.contract.spec.payload for version in catalog.versions)
        spellings = sorted(
            {spelt for value in wanted for spelt in (*_spelt(value, encodings), *(_on_wire(value) if binary else ()))}
        )
        self._patterns = ["|".join(spellings[at : at + _PER_PATTERN]) for at in range(0, len(spellings), _PER_PATTERN)]

    def _leaf(self, field: Field) -> Field | None:
        if self._member or field.members:
            field = next((one for one in field.members if one.column == self._member), field)
        return None if field.members else field.item or field

    def in_column(self, field: Field, column: pa.Array | pa.ChunkedArray) -> Mask:
        """The rows that hold a wanted value, in a typed column of the field as some version had it."""
        found, leaf = np.zeros(len(column), bool), self._leaf(field)
        if leaf is None or not len(column):
            return found
        values, rows = flat(column).cast(field.column_type.arrow()), np.arange(len(column))
        while pa.types.is_nested(values.type):
            if pa.types.is_struct(values.type):
                values = pc.struct_field(values, [self._member])
            else:
                rows = np.repeat(rows, pc.list_value_length(values).fill_null(0).to_numpy())
                values = values.flatten()
        if leaf.is_document:
            found[rows[self.in_bytes(values)]] = True
        else:
            found[rows[mask(pc.is_in(leaf.canonical(values), self._canonical(leaf).drop_null()))]] = True
        return found

    def _canonical(self, leaf: Field) -> pa.Array:
        """The wanted values, as this field would spell them."""
        sent = self._leaf(self.field) if isinstance(leaf, HashField) else leaf
        assert sent
        texts = pa.array(map(json.dumps, self._texts.to_pylist())) if sent.is_document else self._texts
        wanted = pa.concat_arrays([sent.parse(texts, standard=standard) for standard in (True, False)])
        return hashed(sent, wanted, self._secret) if isinstance(leaf, HashField) else leaf.canonical(wanted)

    def in_bytes(self, column: pa.Array | pa.ChunkedArray) -> Mask:
        data = flat(column).cast(pa.binary())
        hits = (pc.match_substring_regex(data, pattern, ignore_case=self._ignore_case) for pattern in self._patterns)
        return np.logical_or.reduce([mask(found) for found in hits])


def in_payloads(subjects: Sequence[Subjects], rows: pa.Table) -> Mask:
    """For rows with `payload`, `attributes` and `read_as`. Where none of the fields can be read, the bytes decide."""
    records = make_records(
        rows["record_id"],
        rows["payload"].cast(pa.binary()).fill_null(b""),
        attributes=rows["attributes"],
        read_as=rows["read_as"],
        line=pa.array(np.arange(len(rows))),
    )
    checked = {contract: check(contract, records).sort_by("line") for contract in {one.contract for one in subjects}}
    found, unread = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    for one in subjects:
        values = field_column(one.contract, one.field, slots_of(checked[one.contract]))
        found |= one.in_column(one.field, values)
        unread &= nulls(values)
    searched = records.filter(unread)
    spellings = [searched["payload"], searched["attributes"], *_unwrapped(subjects[0].latest, searched)]
    for one in subjects:
        found[unread] |= np.logical_or.reduce(list(map(one.in_bytes, spellings)))
    return found


def _unwrapped(contract: Contract, records: pa.Table) -> Iterator[pa.Array]:
    """What an encoding hides from a search: decoded records, and the data of lines that were no whole message."""
    if any(decoding for _, _, decoding in readings(contract, records)):
        yield pa.array(decoded_texts(contract, records), pa.binary())
    if (lines := mask(pc.equal(records["read_as"], NOT_A_MESSAGE))).any():
        data = pc.extract_regex(null_unless(flat(records["payload"]), lines), _DATA)
        yield pa.array([one and from_base64(one["data"]) for one in data.to_pylist()], pa.binary())


def subjects_of(catalog: Catalog, name: str, values: Sequence[str]) -> list[Subjects]:
    """A plain name stands for the field of that name in every case. A field that has been dropped still counts."""
    found: dict[str, Named] = {}
    for contract in (catalog.contract, *(version.contract for version in reversed(catalog.versions))):
        for named in _named(contract.unprotected(dropping=False), name):
            found.setdefault(named[1].column.lower(), named)
    if found:
        return [Subjects(catalog, name, values, named) for named in found.values()]
    names = ", ".join(field.name for field in catalog.contract.fields)
    raise InvalidInput(f"--field {name} is not in the contract; give one of {names}")


def _named(contract: Contract, name: str) -> Iterator[Named]:
    for form in contract.forms.values():
        for plain, field in zip(form.fields, contract.fields_of(form), strict=True):
            if name in (field.name, field.column, plain.name, plain.column):
                yield contract, field, None
            for member in field.members:
                spellings = [f"{one.name}.{member.name}" for one in (field, plain)]
                if name in (*spellings, member.label, f"{plain.column}.{member.column}"):
                    yield contract, field, member.column


def _spelt(value: str, encodings: set[str]) -> Iterator[str]:
    """Patterns for the bytes that a producer may have written. A number is not found inside a longer one."""
    before, after = "(?:^|[^0-9])" * value[0].isdigit(), "(?:$|[^0-9])" * value[-1].isdigit()
    escaped = json.dumps(value)[1:-1]
    texts = {value, escaped, escaped.replace("/", "\\/"), json.dumps(value, ensure_ascii=False)[1:-1]}
    for text in texts | {value.replace('"', '""')}:
        for encoding in encodings:
            with suppress(UnicodeError):
                yield before + _exactly(text.encode(encoding)) + after


def _on_wire(value: str) -> Iterator[str]:
    """Likewise in Protobuf and Avro, which doubles each number. One of under four bytes would be found anywhere."""
    data = value.encode()
    for factor in (1, 2):
        yield _exactly(_varint(factor * len(data)) + data)
        if re.fullmatch("[0-9]{1,19}", value) and len(number := _varint(factor * int(value))) >= 4:
            yield _exactly(number)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _exactly(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)
