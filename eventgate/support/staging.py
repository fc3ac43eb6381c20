"""Arrow files in the staging folder. Each has one batch for each shard, so a shard reads only its own."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from eventgate.support import locations
from eventgate.support.arrays import fixed_width, flat
from eventgate.support.secret import NO_SECRET, NoSecret, Secret


def stage(folder: str, step: str, tables: Sequence[pa.Table], secret: NoSecret = NO_SECRET) -> str:
    """Write a file under a new name, so that a retried bundle never overwrites what another attempt handed on.

    One that holds raw input is sealed with the contract's secret, and has to be read with it.
    """
    if isinstance(secret, Secret):
        tables = [_sealed(table, secret) for table in tables]
    location = locations.join(folder, f"{step}/{uuid.uuid4().hex}.arrow")
    with locations.open_write(location) as file:
        if len(tables) <= 8:
            _write(tables, file)
        else:  # the batches are small, and each write to a Python file waits for the interpreter's lock
            _write(tables, whole := pa.BufferOutputStream())
            file.write(whole.getvalue())
    return location


def _sealed(table: pa.Table, secret: Secret) -> pa.Table:
    _write([table], plain := pa.BufferOutputStream())
    data = secret.seal_staged(plain.getvalue())
    return pa.table({"sealed": fixed_width(data, len(data))})


def _write(tables: Sequence[pa.Table], sink: Any) -> None:
    schema = tables[0].schema
    with pa.ipc.new_file(sink, schema) as writer:
        for table in tables:
            writer.write_batch(pa.RecordBatch.from_arrays([flat(column) for column in table.columns], schema=schema))


def read_shard(
    location: str, shard: int, columns: list[int] | None = None, secret: NoSecret = NO_SECRET
) -> pa.RecordBatch:
    """Read, and not mapped: the system maps megabytes around each of a shard's many small batches."""
    with _open(location, pa.OSFile) as file:
        return next(_batches(file, columns, secret, [shard]))


def read_all(
    staged: Iterable[str], columns: list[int] | None = None, secret: NoSecret = NO_SECRET
) -> Iterator[pa.RecordBatch]:
    """A local file is mapped, which saves a copy and reads only the columns that are used."""
    for location in staged:
        with _open(location, pa.memory_map) as file:
            yield from _batches(file, columns, secret)


def _batches(
    file: Any, columns: list[int] | None, secret: NoSecret, shards: Sequence[int] = ()
) -> Iterator[pa.RecordBatch]:
    if isinstance(secret, Secret):
        for sealed in _batches(file, None, NO_SECRET, shards):
            yield from _batches(secret.unseal_staged(sealed[0][0].as_buffer()), columns, NO_SECRET)
    else:
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=columns, use_threads=False))
        yield from map(reader.get_batch, shards or range(reader.num_record_batches))


def _open(location: str, open_local: Callable[[str], Any]) -> Any:
    return locations.open_read(location) if locations.is_remote(location) else open_local(location)
