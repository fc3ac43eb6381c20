"""Appends Arrow batches to a table's default stream, by the Storage Write API. A row may be written twice."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tenacity
from google.cloud.bigquery_storage_v1 import types

from eventgate.cloud.bigquery_schema import for_write_api
from eventgate.cloud.clients import failures_of
from eventgate.store.bigquery import connections
from eventgate.store.bigquery.database import project_and_dataset
from eventgate.store.interface import Store
from eventgate.store.overflow import OverflowFolder
from eventgate.support.arrays import flat, list_offsets, mask, patch
from eventgate.support.errors import RunFailed

MAX_REQUEST_BYTES = 9 << 20
"""The service takes 10 MB."""
MAX_PAYLOAD_BYTES = 7 << 20
MAX_ROWS = 100_000

# These say nothing against the row itself.
_NOT_THE_ROW = re.compile(r"no such field|^stopped|schema mismatch|more fields than", re.IGNORECASE)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Appender:
    """Sends one request at a time. A fault that is not a row's own is retried, then raised to the runner."""

    store: Store
    overflow: OverflowFolder
    send: Callable[[Any], Any] = connections.send
    first_wait: float = 0.5
    give_up_after: float = 600

    def append(self, table: str, rows: pa.Table) -> int:
        """Returns the number of rows that BigQuery refused. They are in the evidence folder."""
        if table == "rejections":
            rows = self._set_large_payloads_aside(rows)
        rows = pa.table([_without_null_lists(flat(column)) for column in rows.columns], rows.schema)
        return sum(self._append(table, part, data) for part, data in _requests(rows))

    def _append(self, table: str, rows: pa.Table, data: pa.Buffer) -> int:
        if data.size > MAX_REQUEST_BYTES:
            refused = {0: "the row is larger than a request may be"}
        else:
            refused = tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(RunFailed),
                wait=tenacity.wait_random_exponential(self.first_wait, max=32),
                stop=tenacity.stop_after_delay(self.give_up_after),
                before_sleep=tenacity.before_sleep_log(_log, logging.WARNING),
                reraise=True,
            )(self._try, table, for_write_api(rows.schema), data)
        if not refused:
            return 0
        for index, error in refused.items():
            self.overflow.keep_refused(table, rows.take([index]), error)
        _log.error("eventgate write failure: %d rows of %s are in %s", len(refused), table, self.overflow.location)
        # One refused row stops the whole request.
        others = rows.take(np.setdiff1d(np.arange(len(rows)), list(refused)))
        return len(refused) + self.append(table, others)

    def _try(self, table: str, schema: pa.Schema, data: pa.Buffer) -> dict[int, str]:
        """The rows refused for their own values, by index."""
        request = types.AppendRowsRequest.pb()()
        project, dataset = project_and_dataset(self.store.address)
        writing = f"writing {project}.{dataset}.{table}"
        request.write_stream = f"projects/{project}/datasets/{dataset}/tables/{table}/streams/_default"
        request.arrow_rows.writer_schema.serialized_schema = schema.serialize().to_pybytes()
        request.arrow_rows.rows.serialized_record_batch = data.to_pybytes()
        with failures_of(writing):
            response = self.send(types.AppendRowsRequest.wrap(request))
        refused = {
            error.index: error.message for error in response.row_errors if not _NOT_THE_ROW.search(error.message)
        }
        if not refused and (response.error.code or response.row_errors):
            raise RunFailed(f"{writing} failed: {response.error.message}")
        return refused

    def _set_large_payloads_aside(self, rows: pa.Table) -> pa.Table:
        large = mask(pc.greater(pc.binary_length(rows["payload"]), MAX_PAYLOAD_BYTES))
        if not large.any():
            return rows
        payloads = flat(rows["payload"])
        uris = patch(flat(rows["payload_uri"]), large, payloads, self.overflow.keep_payload)
        small = payloads.take(pa.array(np.arange(len(rows)), mask=large))  # a copy, which leaves the large bytes out
        for name, column in {"payload": small, "payload_uri": uris}.items():
            rows = rows.set_column(rows.schema.get_field_index(name), name, column)
        return rows


def _without_null_lists(values: pa.Array) -> pa.Array:
    """The API wants an empty list for an absent array, which is also how BigQuery reads one back."""
    if pa.types.is_list(values.type):
        return pa.ListArray.from_arrays(list_offsets(values), _without_null_lists(values.flatten()), values.type)
    if pa.types.is_struct(values.type):
        members = [_without_null_lists(member) for member in values.flatten()]
        return pa.StructArray.from_arrays(members, fields=list(values.type), mask=values.is_null())
    return values


def _requests(rows: pa.Table) -> Iterator[tuple[pa.Table, pa.Buffer]]:
    """Parts that each fit in a request, unless they are a single row."""
    if not len(rows):
        return
    if len(rows) == 1 or (len(rows) <= MAX_ROWS and rows.nbytes <= MAX_REQUEST_BYTES):
        schema = for_write_api(rows.schema)
        data = (rows if schema == rows.schema else rows.cast(schema)).to_batches()[0].serialize()
        if len(rows) == 1 or data.size <= MAX_REQUEST_BYTES:
            yield rows, data
            return
    yield from _requests(rows[: len(rows) // 2])
    yield from _requests(rows[len(rows) // 2 :])
