"""Chooses the reader for each payload of a batch."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract
from eventgate.contract.reasons import SIZE, Fault
from eventgate.contract.sizes import MAX_CELLS, widest_object
from eventgate.fields import Field
from eventgate.formats.payloads.by_case import Read, cells_by_case
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.json_cells import json_cells, json_texts
from eventgate.formats.payloads.native_cells import native_cells, native_texts
from eventgate.support import native
from eventgate.support.arrays import Mask, flat, mask, nulls


def read_cells(
    contract: Contract, records: pa.Table, shared: str | None = None
) -> Iterator[tuple[Mask, Contract, Cells]]:
    """Yields sets of rows, each with the one of `contract.forms` that applies to it, and its cells by that.

    Every row is in exactly one set. `shared` is the `read_as` of them all.
    """
    for rows, payloads, read in _sources(contract, records, shared):
        attributes = records["attributes"] if rows.all() else records["attributes"].filter(rows)
        for part, form, cells in cells_by_case(contract, payloads, attributes, read):
            chosen = rows.copy()
            chosen[rows] = part
            yield chosen, form, cells


def _sources(contract: Contract, records: pa.Table, shared: str | None) -> Iterator[tuple[Mask, pa.Array, Read]]:
    """Sets of rows that are written in one way, each with their payloads and what reads those."""
    payloads, read_as = flat(records["payload"]), records["read_as"]

    def source(rows: Mask, read: Read) -> Iterator[tuple[Mask, pa.Array, Read]]:
        if rows.any():
            yield rows, payloads if rows.all() else payloads.filter(rows), read

    oversize = _oversize(contract, payloads)
    yield from source(oversize, partial(_unread, fault=SIZE))
    yield from source(nulls(read_as) & ~oversize & (shared is None), _json)
    for settings in [shared] if shared else pc.unique(read_as.drop_null()).to_pylist():
        from eventgate.formats.payloads.file_cells import file_cells

        rows = ~oversize if shared else mask(pc.equal(read_as, settings)) & ~oversize
        yield from source(rows, partial(file_cells, settings=json.loads(settings)))


def _json(contract: Contract, payloads: pa.Array) -> Cells:
    return native_cells(contract, payloads) if native.reader else json_cells(contract, payloads.to_pylist())


def _unread(contract: Contract, payloads: pa.Array, fault: Fault) -> Cells:
    cells = json_cells(contract, [b"{}"] * len(payloads))
    cells.faults[fault] = np.ones(len(payloads), bool)
    return cells


def _oversize(contract: Contract, payloads: pa.Array) -> Mask:
    """Also those that would become more cells than a worker can hold for one record."""
    sizes, members = pc.binary_length(payloads).to_numpy(), widest_object(contract)
    oversize = sizes > contract.spec.max_bytes
    if members and (long := sizes > MAX_CELLS // members).any():
        oversize[long] |= pc.count_substring(payloads.filter(long), "{").to_numpy() > MAX_CELLS // members
    return oversize


def field_texts(field: Field, payloads: Sequence[bytes]) -> list[str | None]:
    """The text that each JSON payload has in the field's cell. Unlike `read_cells`, it is cheap for one payload too."""
    texts, *others = ((native_texts if native.reader else json_texts)(place, payloads) for place in field.places)
    for other in others:
        texts = [second if first is None else first for first, second in zip(texts, other, strict=True)]
    return texts
