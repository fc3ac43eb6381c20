"""For files that cannot be cut where they lie: their rows are staged in parts of a size that a worker can hold."""

from collections.abc import Iterable

import pyarrow as pa

from eventgate.formats.files.content import scratch_file
from eventgate.formats.files.splits import Part
from eventgate.support import locations
from eventgate.support.errors import RunFailed

_STAGED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def stage_rows(tables: Iterable[pa.Table], source: str, scratch: str) -> list[Part]:
    """A part for each table, which `pa.ipc.open_stream` reads again."""
    location, parts, start, position = scratch_file(scratch), [], 0, 1
    try:
        with locations.open_write(location) as staged:
            for table in tables:
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, table.schema, options=_STAGED) as writer:
                    writer.write_table(table)
                data = sink.getvalue().to_pybytes()
                staged.write(data)
                parts.append(Part(location, start, len(data), position, len(table)))
                start, position = start + len(data), position + len(table)
    except OSError as error:
        raise RunFailed(f"could not read {source} or stage it in {scratch}: {error}") from error
    return parts
