"""Reading BigQuery tables that are not a store's own, such as lookups."""

import re

import pyarrow as pa

from eventgate.column_types import quote
from eventgate.errors import InvalidInput
from eventgate.stores.google_clients import bigquery_client, failures_of, read_client

PROJECT = r"(?:[a-z0-9.-]+:)?[a-z0-9-]+"
_TABLE = re.compile(rf"(?:bq://)?({PROJECT})\.(\w+)\.([\w-]+)")


def table_parts(table: str) -> tuple[str, str, str]:
    match = _TABLE.fullmatch(table)
    if not match:
        raise InvalidInput(f"{table!r} is not a BigQuery table; write project.dataset.table")
    return match[1], match[2], match[3]


def read_columns(table: str, columns: list[str]) -> pa.Table:
    """These columns of a whole table or view."""
    parts = table_parts(table)
    names = ", ".join(quote(name, "bigquery") for name in columns)
    with failures_of(f"reading {table}"):
        result = bigquery_client(parts[0]).query_and_wait(f"SELECT {names} FROM `{'.'.join(parts)}`")
        return result.to_arrow(bqstorage_client=read_client(), create_bqstorage_client=False)
