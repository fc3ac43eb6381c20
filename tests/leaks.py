"""Looks for values in all that the gate leaves behind: as they are, in hex, in Base64, and inside Beam's pickles."""

import base64
import bz2
import re
import zlib
from contextlib import suppress
from pathlib import Path

import duckdb

from eventgate.store import Store


def leaked(values, *places):
    """Those of the values that any place holds. A place is bytes, text, a file, a folder or a store."""
    data = b"\n".join(part for place in places for piece in _contents(place) for part in _unpacked(piece))
    return {value for value in values if any(form in data for form in _forms(value.encode()))}


def _forms(raw):
    yield from (raw, raw.hex().encode(), raw.hex().upper().encode())
    for before in range(3):  # the first and last characters depend on the neighbours
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(before) + raw)[4:-4]


def _contents(place):
    if isinstance(place, Store):
        yield from _tables(place)
    elif isinstance(place, Path):
        for path in (place, *place.rglob("*")):
            yield path.name.encode()
            if path.is_file():
                yield path.read_bytes()
    else:
        yield place.encode() if isinstance(place, str) else place


def _tables(store):
    """Every table that is there, whatever the catalog knows. DuckDB's bytes alone hide what it has compressed."""
    if store.address.startswith("bq://"):
        from eventgate.cloud.clients import bigquery_client

        dataset = store.address.removeprefix("bq://")
        client = bigquery_client(dataset.partition(".")[0])
        for table in client.list_tables(dataset):
            if table.table_type == "TABLE" and table.table_id != "events_between":  # the emulator lists that function
                yield from (repr(row).encode() for row in client.query_and_wait(f"SELECT * FROM `{table.reference}`"))
        return
    for path in Path(store.address).parent.glob(f"{Path(store.address).name}*"):
        yield from _contents(path)
    with duckdb.connect(store.address, read_only=True) as connection:
        for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
            yield repr(connection.sql(f'SELECT * FROM "{name}"').to_arrow_table().to_pylist()).encode()


def _unpacked(data):
    """Beam compresses a pickle, and writes that in Base64."""
    yield data
    for start in re.finditer(rb"QlpoOT|eN", data):
        text = re.match(rb"[A-Za-z0-9+/]*", data[start.start() : start.start() + 1_000_000])[0]
        with suppress(ValueError, OSError, zlib.error):
            packed = base64.b64decode(text + b"A" * (-len(text) % 4))
            unpacker = zlib.decompressobj() if text.startswith(b"eN") else bz2.BZ2Decompressor()
            yield from _unpacked(unpacker.decompress(packed))
