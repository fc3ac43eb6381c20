"""From a split to its records."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from eventgate.contract.model import Contract
from eventgate.formats.files.csv_rows import read_csv
from eventgate.formats.files.documents import read_document
from eventgate.formats.files.lines import Offsets, read_lines
from eventgate.formats.files.objects import read_objects
from eventgate.formats.files.splits import Split
from eventgate.formats.records import FILE_ID_LENGTH, make_records
from eventgate.support import locations
from eventgate.support.arrays import fixed_width
from eventgate.support.errors import RunFailed

_FOUR_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8).view("<u4").ravel()


def read_split(contract: Contract, split: Split, *, received_at: datetime) -> pa.Table:
    """The RECORDS of a split that `plan_file` made for this contract, in file order."""
    records, read_as = read_records_and_settings(split, received_at=received_at)
    if read_as is None:
        return records
    column = pa.repeat(pa.scalar(read_as, pa.string()), len(records))
    return records.set_column(records.schema.get_field_index("read_as"), "read_as", column)


def read_records_and_settings(split: Split, *, received_at: datetime) -> tuple[pa.Table, str | None]:
    """The RECORDS, and their `read_as` once: a header can be a hundred times as long as a row."""
    payloads, positions, settings = read_payloads(split)
    records = _records(split, payloads, positions, received_at)
    if split.envelope:
        from eventgate.formats.files.envelopes import opened

        return opened(records), None
    return records, json.dumps(settings, ensure_ascii=False, separators=(",", ":")) if settings else None


def read_records_and_starts(split: Split, *, received_at: datetime) -> tuple[pa.Table, Offsets]:
    """For JSON Lines: the RECORDS, and where in the split each line starts."""
    payloads, indexes, starts = read_lines(read_part(split))
    return _records(split, payloads, indexes + split.part.position, received_at), starts


def read_payloads(split: Split) -> tuple[pa.Array, Offsets, dict[str, Any] | None]:
    """The payloads, their positions, and what is needed to read them if they are not plain JSON."""
    block = read_part(split)
    settings: dict[str, Any] | None = None
    if layout := split.csv:
        payloads, indexes = read_csv(block, layout)
        settings = layout.settings
        if layout.encoding != "utf-8":  # rows are found in a UTF-8 copy, but the evidence is the bytes as received
            payloads = pa.array([row.decode().encode(layout.encoding) for row in payloads.to_pylist()], pa.binary())
    elif split.kind == "parquet":
        from eventgate.formats.files.parquet import read_parquet

        payloads, settings = read_parquet(block)
        indexes = np.arange(len(payloads))
    elif split.kind == "avro":
        from eventgate.formats.files.avro_container import read_container

        payloads, settings = read_container(block)
        indexes = np.arange(len(payloads))
    elif split.kind == "lines":
        payloads, indexes, _ = read_lines(block)
    else:
        payloads, indexes = (read_document if split.kind == "document" else read_objects)(block)
    if split.partitions:
        settings = (settings or {}) | {"partitions": dict(split.partitions)}
    return payloads, indexes + split.part.position, settings


def read_ranges(split: Split, starts: Sequence[int], sizes: Sequence[int]) -> list[bytes]:
    """Bytes of the split's file. The caller has to check that they are still the same."""
    ranges = []
    try:
        with locations.open_read(split.part.location) as file:
            for start, size in zip(starts, sizes, strict=True):
                file.seek(start)
                ranges.append(file.read(size))
    except OSError as error:
        raise RunFailed(f"could not read {split.part.location}: {error}") from error
    return ranges


def changed_file(split: Split) -> RunFailed:
    return RunFailed(f"{split.name} changed while it was being read; run again once it is complete")


def read_part(split: Split) -> bytes:
    part = split.part
    (block,) = read_ranges(split, [part.start], [part.size])
    if len(block) != part.size or part.checksum not in (None, xxhash.xxh3_64_intdigest(block)):
        raise changed_file(split)
    return block


def _records(split: Split, payloads: pa.Array, positions: Offsets, received_at: datetime) -> pa.Table:
    ids = _record_ids(split.file_hash, positions)
    return make_records(ids, payloads, source=split.name, line=pa.array(positions), received_at=received_at)


def _record_ids(file_hash: str, positions: Offsets) -> pa.Array:
    """`f"{file_hash[:20]}-{position:011d}"`, written four characters at a time."""
    ids = np.empty((len(positions), 8), "<u4")
    ids[:] = np.frombuffer(f"{file_hash[:FILE_ID_LENGTH]}-{0:011d}".encode(), "<u4")
    high = positions // 10_000
    ids[:, 7] = _FOUR_DIGITS[positions - high * 10_000]
    ids[:, 6] = _FOUR_DIGITS[high % 10_000]
    if len(positions) and positions[-1] >= 10**8:
        ids[:, 5] = _FOUR_DIGITS[high // 10_000] - (ord("0") - ord("-"))
    return fixed_width(ids.reshape(-1).view(np.uint8), 32).view(pa.string())
