"""Chooses the reader for each payload of a batch."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract
from eventgate.contract.reasons import ENVELOPE, SIZE, SYNTAX, Fault
from eventgate.contract.sizes import MAX_CELLS, widest_object
from eventgate.fields import Field
from eventgate.formats.payloads.binary.decoded_cells import decoded_cells
from eventgate.formats.payloads.binary.decoders import Decoding
from eventgate.formats.payloads.by_case import Read, cells_by_case
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.json_cells import json_cells, json_texts
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.payloads.native_cells import native_cells, native_texts
from eventgate.formats.payloads.read_as import readings
from eventgate.support import native
from eventgate.support.arrays import Mask, flat, mask, nulls

_Source = tuple[np.ndarray, pa.Array, Read]
"""The positions of rows that are written in one way, their payloads, and what reads those."""


def read_cells(
    contract: Contract, records: pa.Table, shared: str | None = None
) -> Iterator[tuple[Mask, Contract, Cells]]:
    """Yields sets of rows, each with the one of `contract.forms` that applies to it, and its cells by that.

    Every row is in exactly one set. `shared` is the `read_as` of them all.
    """
    for positions, payloads, read in _sources(contract, records, shared):
        attributes = records["attributes"] if len(positions) == len(records) else records["attributes"].take(positions)
        for part, form, cells in cells_by_case(contract, payloads, attributes, read):
            chosen = np.zeros(len(records), bool)
            chosen[positions[part]] = True
            yield chosen, form, cells


def _sources(contract: Contract, records: pa.Table, shared: str | None) -> Iterator[_Source]:
    payloads = flat(records["payload"])
    oversize = pc.binary_length(payloads).to_numpy() > contract.spec.max_bytes
    yield from _chosen(oversize, payloads, partial(_unread, fault=SIZE))
    for rows, settings, decoding in readings(contract, records, shared):
        for positions, part, read in _written_alike(contract, rows & ~oversize, payloads, settings, decoding):
            if "partitions" in settings:
                from eventgate.formats.payloads.folder_cells import with_folder_values  # Arrow's CSV is slow to import

                values, corrected = settings["partitions"], "decoded" in settings
                read = partial(with_folder_values, read=read, values=values, corrected=corrected)
            yield positions, part, read


def _written_alike(
    contract: Contract, rows: Mask, payloads: pa.Array, settings: dict[str, Any], decoding: Decoding | None
) -> Iterator[_Source]:
    if decoding:
        yield from _decoded(contract, np.flatnonzero(rows), payloads, decoding)
    elif settings.get("kind") == "envelope":
        no_json = np.zeros(len(rows), bool)
        no_json[rows] = [read_payload(line) == SYNTAX for line in payloads.filter(rows).to_pylist()]
        yield from _chosen(no_json, payloads, partial(_unread, fault=SYNTAX))
        yield from _chosen(rows & ~no_json, payloads, partial(_unread, fault=ENVELOPE))
    elif "kind" in settings:
        from eventgate.formats.payloads.file_cells import file_cells

        yield from _bounded(contract, rows, payloads, partial(file_cells, settings=settings))
    else:
        yield from _bounded(contract, rows, payloads, read_json)


def _decoded(contract: Contract, positions: np.ndarray, payloads: pa.Array, decoding: Decoding) -> Iterator[_Source]:
    read = partial(decoded_cells, layout=decoding.layout, read_json=read_json)
    for start, texts, faults in decoding.batches(payloads.take(positions).to_pylist()):
        sources = [*_bounded(contract, ~nulls(texts), texts, read)]
        sources += [
            one for fault, rows in faults.items() for one in _chosen(rows, texts, partial(_unread, fault=fault))
        ]
        yield from ((positions[start + at], part, reader) for at, part, reader in sources)


def _bounded(contract: Contract, rows: Mask, payloads: pa.Array, read: Read) -> Iterator[_Source]:
    """Without reading those that would become more cells than a worker can hold for one record."""
    if members := widest_object(contract):
        crowded = rows & mask(pc.greater(pc.binary_length(payloads), MAX_CELLS // members))
        if crowded.any():
            crowded[crowded] = pc.count_substring(payloads.filter(crowded), "{").to_numpy() > MAX_CELLS // members
            yield from _chosen(crowded, payloads, partial(_unread, fault=SIZE))
            rows = rows & ~crowded
    yield from _chosen(rows, payloads, read)


def _chosen(rows: Mask, payloads: pa.Array, read: Read) -> Iterator[_Source]:
    if rows.any():
        yield np.flatnonzero(rows), payloads if rows.all() else payloads.filter(rows), read


def read_json(contract: Contract, payloads: pa.Array) -> Cells:
    return native_cells(contract, payloads) if native.reader else json_cells(contract, payloads.to_pylist())


def _unread(contract: Contract, payloads: pa.Array, fault: Fault) -> Cells:
    cells = json_cells(contract, [b"{}"] * len(payloads))
    cells.faults[fault] = np.ones(len(payloads), bool)
    return cells


def field_texts(field: Field, payloads: Sequence[bytes]) -> list[str | None]:
    """The text that each JSON payload has in the field's cell. Unlike `read_cells`, it is cheap for one payload too."""
    texts, *others = ((native_texts if native.reader else json_texts)(place, payloads) for place in field.places)
    for other in others:
        texts = [second if first is None else first for first, second in zip(texts, other, strict=True)]
    return texts
