"""The store as a BigQuery dataset. A commit loads staging tables and copies them in one transaction."""

import random
import re
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.api_core.exceptions import ClientError, GoogleAPIError, NotFound
from google.cloud import bigquery
from requests import RequestException

from eventgate.cloud.bigquery_schema import fields_of, sql_type
from eventgate.cloud.bigquery_tables import PROJECT, dataset_types, ensure_dataset
from eventgate.cloud.clients import bigquery_client, failures_of, read_client
from eventgate.judging.tables import Table
from eventgate.store.bigquery.reading import JOBS, Reading
from eventgate.store.capabilities import Capabilities
from eventgate.store.catalog import Catalog
from eventgate.store.database import Database, HeadMoved, Query, Relation, Transaction
from eventgate.store.facts import FACTS
from eventgate.store.scope import Conditions, expand, narrowed
from eventgate.support import interrupts
from eventgate.support.errors import InvalidInput
from eventgate.support.locations import naming_when_full
from eventgate.support.sql import SqlSyntax

_HEAD_MOVED = "eventgate head moved"
_STAGED = "_staged_"
_RECORD_VIEW = "record_view"
_STAMP = "_eventgate_commit_time"
_INLINE_BYTES = 1 << 20
_PARAMETER_TYPES = {
    bool: "BOOL",
    int: "INT64",
    float: "FLOAT64",
    Decimal: "BIGNUMERIC",
    bytes: "BYTES",
    datetime: "TIMESTAMP",
    date: "DATE",
}


_reading: ContextVar[Reading | None] = ContextVar("reading", default=None)


class BigQueryDatabase(Database):
    project: str
    syntax = SqlSyntax("bigquery")
    capabilities = Capabilities(
        takes_dataflow_jobs=True,
        may_overlap=True,
        bills_bytes=True,
        keeps_null_arrays=False,
        commit_lag=timedelta(minutes=15),
        streaming_buffer=timedelta(minutes=90),
        purge_limit="BigQuery's time travel and fail-safe keep earlier copies of a table for up to 14 days.",
    )

    def __init__(self, address: str, *, max_bytes: int | None = None, location: str | None = None) -> None:
        self.address, self.max_bytes, self.location = address, max_bytes, location
        self._facts_found = False
        self.project, self.dataset = project_and_dataset(address)

    @property
    def client(self) -> Any:
        return bigquery_client(self.project)

    def table_id(self, name: str) -> str:
        return f"{self.project}.{self.dataset}.{name}"

    def relation(self, name: str) -> str:
        return f"`{self.project}`.`{self.dataset}`.`{name}`"

    def columns(self, name: str) -> dict[str, str] | None:
        with failures_of(self.address), suppress(NotFound):
            return {field.name: sql_type(field) for field in self.client.get_table(self.table_id(name)).schema}
        return None

    def _has_facts_views(self) -> bool:
        self._facts_found = self._facts_found or all(map(self.columns, FACTS))
        return self._facts_found

    def table_names(self) -> list[str]:
        with failures_of(self.address):
            return [table.table_id for table in self.client.list_tables(f"{self.project}.{self.dataset}")]

    def declared(self) -> dict[str, dict[str, str]]:
        found = dataset_types(self.project, self.dataset)
        return {name: types for name, types in found.items() if not name.startswith(_STAGED)}

    @contextmanager
    def reading(self) -> Iterator[None]:
        token = _reading.set(self._reading or Reading(self.address, self.catalog()))
        try:
            yield
        finally:
            _reading.reset(token)

    @property
    def _reading(self) -> Reading | None:
        reading = _reading.get()
        return reading if reading and reading.address == self.address else None

    def catalog(self) -> Catalog:
        return self._reading.catalog if self._reading else super().catalog()

    def run_rows(self, query: Query) -> list[dict[str, Any]]:
        with failures_of(self.address):
            return [dict(row.items()) for row in self._answer(query)]

    def run_batches(self, query: Query) -> Iterator[pa.Table]:
        with failures_of(self.address):
            result = self._answer(query)
            if not result.total_rows:
                yield result.to_arrow(create_bqstorage_client=False)
                return
            for batch in result.to_arrow_iterable(bqstorage_client=read_client(), max_stream_count=1):
                yield pa.Table.from_batches([batch])

    def _answer(self, query: Query) -> Any:
        """Once a commit has overtaken a reading, its queries leave later rows out. Until then they use the views."""
        reading = None if query.latest else self._reading
        if not (reading and reading.overtaken):
            with self._prepared(query) as (sql, parameters):
                result = self._run(sql, parameters)
            if not reading or not reading.catalog.exists or self._head() == reading.catalog.head:
                return result
            reading.overtaken, reading.jobs = True, tuple(row[0] for row in self._run(self.sql_of(Query(JOBS))))
        with self._prepared(query, reading.conditions) as (sql, parameters):
            return self._run(sql, parameters)

    def _head(self) -> int:
        """Without a query, so it is quick and free."""
        rows = self.client.list_rows(self.table_id("store_head"), [bigquery.SchemaField("head", "INT64")])
        return next(iter(rows))["head"]

    def estimate(self, query: Query) -> int:
        """By a dry run."""
        with self._prepared(query) as (sql, parameters):
            return self._estimate(sql, parameters)

    def repair(self, catalog: Catalog, before: Catalog | None = None) -> None:
        with failures_of(self.address):
            if self.location:
                ensure_dataset(self.project, self.dataset, self.location)
            self._define_tables(catalog)
            self._define_views(catalog, before)

    def create(self, catalog: Catalog) -> None:
        with failures_of(self.address):
            ensure_dataset(self.project, self.dataset, self.location)
            self._define_tables(catalog)
            # Last, and with its one row, since two inserts could both find the table empty.
            self._run(
                f"CREATE TABLE IF NOT EXISTS {self.relation('store_head')} AS {self._first_head_sql()}, "
                "CAST(NULL AS STRING) AS commit_id, CAST(NULL AS TIMESTAMP) AS recorded_at"
            )

    def _define_tables(self, catalog: Catalog) -> None:
        for table in catalog.tables.values():
            if table.name == "store_head":
                continue
            columns, present = self._column_sql(table), self.columns(table.name)
            if present is None:
                layout = f" PARTITION BY DATE({table.received})" if table.received else ""
                layout += f" CLUSTER BY {', '.join(f'`{name}`' for name in table.cluster)}" if table.cluster else ""
                self._run(
                    f"CREATE TABLE IF NOT EXISTS {self.relation(table.name)} ({', '.join(columns.values())}){layout}"
                )
            elif missing := [f"ADD COLUMN IF NOT EXISTS {sql}" for name, sql in columns.items() if name not in present]:
                self._run(f"ALTER TABLE {self.relation(table.name)} {', '.join(missing)}")

    def _define_views(self, catalog: Catalog, before: Catalog | None = None) -> None:
        def in_range(table: Table) -> Iterator[str]:
            yield f"{table.received} >= received_from AND {table.received} < received_to"

        script = [
            f"CREATE OR REPLACE VIEW {self.relation(name)} AS {facts.sql(self.relation(facts.table.name), self.syntax)}"
            for name, facts in FACTS.items()
        ]
        script += self._view_statements(catalog, before)
        events = narrowed(catalog.tables, self.views(catalog), self.relation, in_range)("events")
        script.append(
            f"CREATE OR REPLACE TABLE FUNCTION {self.relation('events_between')}"
            f"(received_from TIMESTAMP, received_to TIMESTAMP) AS SELECT * FROM {events}"
        )
        for part in _scripts(script):
            self._run(part, estimate=False)

    def commit(self, transaction: Transaction) -> datetime:
        after, new_version = transaction.after, transaction.after.versions != transaction.before.versions
        with failures_of(self.address), ExitStack() as staging:
            script, parameters = self._script(transaction, staging)
            interrupts.check()
            if new_version:
                # A transaction cannot hold DDL. Done first, so that a crash leaves something that a repeat completes.
                self.repair(after, transaction.before)
            try:
                return next(iter(self._run(script, parameters, estimate=False)))[0]
            except (GoogleAPIError, RequestException) as error:
                now = self.catalog()
                if now.committed_at and now.commit_id == transaction.commit_id:  # only the reply was lost
                    return now.committed_at
                if new_version and now.exists:
                    self._define_views(now, after)
                if now.head > transaction.before.head + 1 and not isinstance(error, ClientError):
                    raise  # it may be among those commits, of which only the last is named; do not write it twice
                if now.head == transaction.before.head:
                    if "concurrent update" not in str(error):
                        raise
                    time.sleep(random.uniform(1, 3))  # the other writer's transaction is still open
                raise HeadMoved from error

    def record_view(self, action: str, actor: str, detail: str) -> bool:
        """Through the procedure that the Terraform module makes, for readers who may not write to `audit`."""
        with failures_of(self.address):
            try:
                self.client.get_routine(self.table_id(_RECORD_VIEW))
            except NotFound:
                return False
            sql = f"CALL {self.relation(_RECORD_VIEW)}(@action, @actor, @detail)"
            self._run(sql, _parameters({"action": action, "actor": actor, "detail": detail}, sql), estimate=False)
        return True

    def _script(self, transaction: Transaction, staging: ExitStack) -> tuple[str, list[Any]]:
        """It takes its time from BigQuery's clock, once it has begun, and selects it at the end."""
        now = "CURRENT_TIMESTAMP()"
        script = [
            f"DECLARE {_STAMP} TIMESTAMP DEFAULT "
            + (f"GREATEST({now}, {self.syntax.time(transaction.earliest)})" if transaction.earliest else now),
            "BEGIN TRANSACTION",
            self._advance_sql(transaction, _STAMP),
            f"ASSERT @@row_count = 1 AS '{_HEAD_MOVED}'",
        ]
        parameters = {}
        for statement in transaction.statements:
            sql, used = staging.enter_context(self._prepared(statement))
            script.append(sql)
            parameters.update({parameter.name: parameter for parameter in used})
        for name, (columns, source) in transaction.rows.items():
            script.append(self._insert_sql(transaction.after.tables[name], columns, source, _STAMP))
        return ";\n".join([*script, "COMMIT TRANSACTION", f"SELECT {_STAMP}"]), list(parameters.values())

    @contextmanager
    def _prepared(self, query: Query, also: Conditions | None = None) -> Iterator[tuple[str, list[Any]]]:
        with failures_of(self.address), ExitStack() as staging:
            parameters = _parameters(query.params, query.sql)
            given = {}
            for name, rows in query.tables.items():
                if isinstance(rows, Relation):
                    given[name] = rows.sql
                # A short list travels with the query, which is quicker and needs no right to create tables.
                elif isinstance(rows, pa.Table) and rows.schema.types == [pa.string()] and rows.nbytes < _INLINE_BYTES:
                    parameters.append(bigquery.ArrayQueryParameter(name, "STRING", rows[0].drop_null().to_pylist()))
                    given[name] = f"(SELECT item AS `{rows.column_names[0]}` FROM UNNEST(@{name}) AS item)"
                else:
                    given[name] = staging.enter_context(self.staged(rows))
            yield self._sql(query, given, also), parameters

    @contextmanager
    def scratch(self, query: Query) -> Iterator[Relation]:
        name = f"{_STAGED}{uuid.uuid4().hex}"
        expires = self.syntax.time(datetime.now(UTC) + timedelta(days=1))  # in case this process dies
        try:
            with self._prepared(query) as (sql, parameters):
                self._run(
                    f"CREATE TABLE {self.relation(name)} OPTIONS (expiration_timestamp = {expires}) AS {sql}",
                    parameters,
                )
            yield Relation(self.relation(name))
        finally:
            with suppress(GoogleAPIError):
                self.client.delete_table(self.table_id(name), not_found_ok=True)

    def define(self, statement: str) -> None:
        with failures_of(self.address):
            self._run(expand(statement, self.relation), estimate=False)

    @contextmanager
    def staged(self, rows: pa.Table | pa.RecordBatchReader) -> Iterator[str]:
        name = f"{_STAGED}{uuid.uuid4().hex}"
        table = bigquery.Table(self.table_id(name), fields_of(rows.schema))
        table.expires = datetime.now(UTC) + timedelta(days=1)  # in case this process dies
        options = bigquery.ParquetOptions()
        options.enable_list_inference = True
        config = bigquery.LoadJobConfig(source_format="PARQUET", parquet_options=options)
        config.decimal_target_types = ["NUMERIC", "BIGNUMERIC"]
        try:
            with failures_of(self.address), naming_when_full(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
                self.client.create_table(table, exists_ok=True)
                with pq.ParquetWriter(file, rows.schema) as writer:
                    for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
                        interrupts.check()
                        writer.write_batch(batch)
                self.client.load_table_from_file(file, table, rewind=True, job_config=config).result()
            yield self.relation(name)
        finally:
            with suppress(GoogleAPIError):
                self.client.delete_table(table, not_found_ok=True)

    def _run(self, sql: str, parameters: list[Any] | None = None, *, estimate: bool = True) -> Any:
        config = bigquery.QueryJobConfig(query_parameters=parameters or [])
        if self.max_bytes is not None:
            if estimate and (needed := self._estimate(sql, parameters or [])) > self.max_bytes:
                raise InvalidInput(f"a query would read {needed:,} bytes; raise --max-bytes or narrow it with --since")
            config.maximum_bytes_billed = self.max_bytes
        return self.client.query_and_wait(sql, job_config=config)

    def _estimate(self, sql: str, parameters: list[Any]) -> int:
        config = bigquery.QueryJobConfig(query_parameters=parameters, dry_run=True, use_query_cache=False)
        return self.client.query(sql, job_config=config).total_bytes_processed or 0


def project_and_dataset(address: str) -> tuple[str, str]:
    match = re.fullmatch(rf"bq://({PROJECT})\.(\w+)", address, re.ASCII)
    if not match:
        raise InvalidInput(f"{address!r} is not a BigQuery store; write bq://project.dataset")
    return match[1], match[2]


def _parameters(values: Mapping[str, Any], sql: str) -> list[Any]:
    return [
        bigquery.ScalarQueryParameter(name, _PARAMETER_TYPES.get(type(value), "STRING"), value)
        for name, value in values.items()
        if re.search(rf"@{name}\b", sql)
    ]


def _scripts(statements: list[str]) -> Iterator[str]:
    """As few as BigQuery's million characters for each allow. A contract may have hundreds of views."""
    script = ""
    for statement in statements:
        if script and len(script) + len(statement) > 900_000:
            yield script
            script = ""
        script += f";\n{statement}" if script else statement
    yield script
