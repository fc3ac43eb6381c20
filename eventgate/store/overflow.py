"""What does not fit in BigQuery: payloads too large for a row, and rows that it refused, each with its verdict.

Users name this folder with `evidence_dir`.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from eventgate.support import ipc, locations
from eventgate.support.secret import read_secret


@dataclass(frozen=True)
class RefusedRow:
    key: str
    """The same whenever this row is refused, so that a retry keeps it once."""
    table: str
    row: pa.Table
    error: str
    location: str


@dataclass(frozen=True)
class OverflowFolder:
    location: str
    secret: str | None = None
    """Where the one is that seals refused rows. BigQuery's reason may quote a value."""

    def keep_payload(self, payload: bytes) -> str:
        return self._write(f"payloads/{hashlib.sha256(payload).hexdigest()}", payload)

    def keep_refused(self, table: str, row: pa.Table, error: str) -> str:
        secret = read_secret(self.secret)
        key = secret.keyed(hashlib.sha256(repr((table, row.to_pylist())).encode()).hexdigest())
        data = ipc.to_bytes(row.replace_schema_metadata({"table": table, "error": error[:1000]}))
        return self._write(f"write-failures/{key}.arrow", secret.seal(data, key))

    def refused(self) -> Iterator[RefusedRow]:
        for location in locations.matching(locations.join(self.location, "write-failures/*.arrow")):
            key = location.rpartition("/")[2].removesuffix(".arrow")
            row = ipc.from_bytes(read_secret(self.secret).unseal(locations.read_bytes(location), key))
            table, error = (row.schema.metadata[name].decode() for name in (b"table", b"error"))
            yield RefusedRow(key, table, row.replace_schema_metadata(), error, location)

    def _write(self, name: str, data: bytes) -> str:
        location = locations.join(self.location, name)
        with locations.open_write(location, durable=True) as file:
            file.write(data)
        return location
