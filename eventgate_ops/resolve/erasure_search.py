"""Goes through all that a store holds for the values of an erasure request."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.fields.hashed import HashField
from eventgate.formats.files.envelopes import from_base64
from eventgate.formats.payloads.read_as import NOT_A_MESSAGE, decoded_texts, readings
from eventgate.formats.records import make_records
from eventgate.store import Catalog, Store
from eventgate.store.catalog import Holder
from eventgate.store.overflow import OverflowFolder, RefusedRow
from eventgate.support.arrays import Mask, flat, mask, matches, null_unless, nulls
from eventgate.support.secret import required_secret
from eventgate_ops.inspection.payloads import with_payloads
from eventgate_ops.resolve.base64_texts import with_base64_decoded
from eventgate_ops.resolve.subjects import Subjects, in_fields, plain_values
from eventgate_ops.resolve.text_search import TextSearch

_DATA = r'"data"\s*:\s*"(?P<data>(?:[\w+/-]{4})*(?:[\w+/-]{2,3})?)'
"""As much Base64 as a line has, though it may be cut."""


@dataclass
class Found:
    """Record ids."""

    by_field: set[str] = field(default_factory=set)
    anywhere: set[str] = field(default_factory=set)
    """With a value in any place that an erasure clears, in any letter case."""
    kept_in: Counter[str] = field(default_factory=Counter)
    """For each column that no erasure clears, how many records have a value there."""

    def add(self, record_ids: pa.ChunkedArray, by_field: Mask, anywhere: Mask) -> None:
        self.by_field.update(record_ids.filter(by_field).to_pylist())
        self.anywhere.update(record_ids.filter(by_field | anywhere).to_pylist())


class ErasureSearch:
    def __init__(
        self, catalog: Catalog, subjects: list[Subjects], values: Sequence[str], hides: Callable[[Field], bool]
    ) -> None:
        self._catalog, self._subjects, self._hides, self._secret = catalog, subjects, hides, catalog.secret()
        self._anywhere = TextSearch(
            catalog, {value.strip() or value for value in values}, any_case=True, as_words=True
        ).finds
        self._own = {one.field.column.lower() for one in subjects}
        self._holders = [
            held
            for held in catalog.all_holders
            if held.field.column.lower() in self._own
            or any(one.is_text or one.is_document for one in held.field.walk())
        ]
        self._hashes = None
        if self._secret.reference:
            spellings = pa.array(
                {spell(value) for value in values for spell in (str, str.lower, str.upper)}, pa.string()
            )
            self._hashes = required_secret(self._secret.reference).hash_each(spellings)

    def in_store(self, store: Store) -> Found:
        found = Found()
        for rows in store.erasure.accepted_rows(self._catalog, self._holders):
            self._in_accepted(rows, list(zip(self._holders, rows.columns[2:], strict=True)), found)
        for rows in store.erasure.payloads():
            self._in_evidence(rows, found)
        return found

    def in_refused_rows(self, store: Store) -> Iterator[tuple[RefusedRow, Found]]:
        for location in store.runs.overflow_folders():
            for refused in OverflowFolder(location, self._secret.reference).refused():
                row, found = refused.row, Found()
                if refused.table == "rejections":
                    self._in_evidence(row, found)
                elif refused.table == "accepted":
                    there = [(held, row[held.column]) for held in self._holders if held.column in row.schema.names]
                    self._in_accepted(row, there, found)
                yield refused, found

    def _in_accepted(self, rows: pa.Table, columns: list[tuple[Holder, pa.ChunkedArray]], found: Found) -> None:
        extra = with_base64_decoded(self._secret.unseal_columns(rows, "_extra")["_extra"])
        by_field, anywhere, unread = np.zeros(len(rows), bool), self._anywhere(extra), np.ones(len(rows), bool)
        for held, column in columns:
            for one in (one for one in self._subjects if one.field.column.lower() == held.field.column.lower()):
                by_field |= one.in_column(held.field, column)
                # BigQuery stores a null array as an empty one.
                unread &= ~mask(pc.greater(pc.list_value_length(column), 0)) if held.field.is_array else nulls(column)
            there = self._in_texts(held.field, column)
            if self._hides(held.field):
                anywhere |= there
            elif there.any():
                found.kept_in[held.field.column] += int(there.sum())
        # A version that did not name the field may have kept it as an unknown key.
        by_field[unread] |= self._in_bytes(extra.filter(unread))
        found.add(rows["_record_id"], by_field, anywhere)

    def _in_texts(self, of: Field, column: pa.ChunkedArray) -> Mask:
        found = np.zeros(len(column), bool)
        has_hashes = any(isinstance(one, HashField) for one in of.walk())
        for _, rows, values in plain_values(of, column):
            if pa.types.is_string(values.type):
                there = self._anywhere(with_base64_decoded(values))
                if has_hashes:  # a short value could be a part of any hash
                    there = there & ~matches(values, "[0-9a-f]{64}") | mask(pc.is_in(values, self._hashes))
                found[rows[there]] = True
        return found

    def _in_evidence(self, piece: pa.Table, found: Found) -> None:
        for rows in with_payloads(piece, self._secret, self._subjects[0].contract):
            records = make_records(
                rows["record_id"],
                rows["payload"].cast(pa.binary()).fill_null(b""),
                attributes=rows["attributes"],
                read_as=rows["read_as"],
                line=pa.array(np.arange(len(rows))),
            )
            by_field, unread = in_fields(self._subjects, records)
            anywhere = np.zeros(len(rows), bool)
            spellings = (records["payload"], records["attributes"], *_unwrapped(self._catalog.contract, records))
            for spelling in map(with_base64_decoded, spellings):
                by_field[unread] |= self._in_bytes(spelling.filter(unread))
                anywhere |= self._anywhere(spelling)
            found.add(rows["record_id"], by_field, anywhere)

    def _in_bytes(self, column: pa.Array | pa.ChunkedArray) -> Mask:
        return np.logical_or.reduce([one.in_bytes(column) for one in self._subjects])


def _unwrapped(contract: Contract, records: pa.Table) -> Iterator[pa.Array]:
    """What an encoding hides from a search: decoded records, and the data of lines that were no whole message."""
    if any(decoding for _, _, decoding in readings(contract, records)):
        yield pa.array(decoded_texts(contract, records), pa.binary())
    if (lines := mask(pc.equal(records["read_as"], NOT_A_MESSAGE))).any():
        data = pc.extract_regex(null_unless(flat(records["payload"]), lines), _DATA)
        yield pa.array([one and from_base64(one["data"]) for one in data.to_pylist()], pa.binary())
