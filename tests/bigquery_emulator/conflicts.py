"""Reports a transaction that meets another in BigQuery's words. The emulator would pass on DuckDB's."""

import re

from local_bigquery import errors


def word_as_bigquery():
    in_duckdb = re.compile(r"Conflict on (?P<name>update|tuple deletion)")
    errors.DUCKDB_ERRORS.append((in_duckdb, "invalidQuery", "Transaction is aborted due to concurrent update"))
