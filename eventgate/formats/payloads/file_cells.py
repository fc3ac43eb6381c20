"""Cells from the payloads of CSV and Parquet files, by the settings stored with each record as `read_as`."""

from typing import Any

import pyarrow as pa

from eventgate.contract.model import Contract
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.csv_cells import csv_cells
from eventgate.formats.payloads.table_cells import row_cells
from eventgate.formats.payloads.typed_columns import from_json
from eventgate.support.errors import RunFailed


def file_cells(contract: Contract, payloads: pa.Array, settings: dict[str, Any]) -> Cells:
    if settings["kind"] == "csv":
        return csv_cells(contract, payloads, settings)
    if settings["kind"] == "parquet":
        return row_cells(contract, from_json(payloads, settings["columns"]), settings["columns"])
    raise RunFailed(f"this release cannot read payloads of kind {settings['kind']!r}; upgrade eventgate")
