"""The store as one DuckDB file. The file is open only for the length of a query or a commit."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import duckdb

from eventgate.store.capabilities import Capabilities
from eventgate.store.catalog import Catalog
from eventgate.store.database import Database, HeadMoved, Query, Relation, Transaction
from eventgate.store.duckdb.files import Connection, configured, reader, remove_database, remove_leftovers, writer
from eventgate.store.duckdb.memory import BATCH_ROWS, gathered, make_room, small_cache
from eventgate.store.scope import expand
from eventgate.support import interrupts
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate.support.sql import SqlSyntax
from eventgate.support.utf8 import storable_path

if TYPE_CHECKING:
    import pyarrow as pa

# Trying to compress these takes half of a commit's time, and they are what look-ups scan.
_UNIQUE = {"_event_id", "_record_id", "_fingerprint", "event_id", "record_id", "fingerprint", "payload_sha256"}
# Several threads leave part-filled row groups, which the checkpoint then merges and compresses a second time.
# Writing each group as soon as it is full lets the next one use the same memory.
_APPENDING = "SET threads = 1; SET write_buffer_row_group_count = 1"


class DuckDatabase(Database):
    syntax = SqlSyntax("duckdb")
    capabilities = Capabilities(takes_dataflow_jobs=False, may_overlap=False, bills_bytes=False, keeps_null_arrays=True)

    def __init__(self, path: str) -> None:
        if not path or "://" in path:
            raise InvalidInput(f"{path!r} is not a store; give the path of a DuckDB file, or bq://project.dataset")
        self.address, self._named = storable_path(os.path.realpath(path)), path

    def relation(self, name: str) -> str:
        return self.syntax.quote(name)

    def connected(self) -> AbstractContextManager[object]:
        return reader(self.address) if os.path.exists(self.address) else nullcontext()

    def reading(self) -> AbstractContextManager[object]:
        """A reader's lock keeps writers out."""
        return self.connected()

    def alone(self) -> AbstractContextManager[object]:
        return writer(self.address)

    def columns(self, name: str) -> dict[str, str] | None:
        if not os.path.exists(self.address):
            return None
        with reader(self.address) as connection:
            return _columns(connection, name)

    def declared(self) -> dict[str, dict[str, str]]:
        if not os.path.isfile(self.address):
            raise InvalidInput(f"{self._named}: no such file; check the name")
        tables: dict[str, dict[str, str]] = {}
        for row in self.rows("SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal"):
            tables.setdefault(row["table_name"], {})[row["column_name"]] = row["data_type"]
        return tables

    def table_names(self) -> list[str]:
        return [row["table_name"] for row in self.rows("SELECT table_name FROM duckdb_tables()")]

    def run_rows(self, query: Query) -> list[dict[str, Any]]:
        with reader(self.address) as connection:
            if not query.repeatable:
                make_room(connection)
            try:
                return self._fetch_rows(connection, query)
            except duckdb.OutOfMemoryException:
                if not query.repeatable:
                    raise
            make_room(connection)
            return self._fetch_rows(connection, query)

    def _fetch_rows(self, connection: Connection, query: Query) -> list[dict[str, Any]]:
        result = connection.execute(*self._bound(connection, query))
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def run_batches(self, query: Query) -> Iterator["pa.Table"]:
        with reader(self.address) as shared, configured(shared.cursor()) as connection:
            if query.repeatable and not query.long_rows:
                started = False
                try:
                    with small_cache(connection) if query.holds_little else nullcontext():
                        for piece in self._fetch_pieces(connection, query, BATCH_ROWS):
                            started = started or bool(len(piece))
                            yield piece
                    return
                except (duckdb.OutOfMemoryException, OSError) as error:  # Arrow hands DuckDB's errors on as OSError
                    if started or "Out of Memory" not in str(error):
                        raise
            yield from self._fetch_pieces(connection, query, make_room(connection))

    def _fetch_pieces(self, connection: Connection, query: Query, rows: int) -> Iterator["pa.Table"]:
        sql, params = self._bound(connection, query)
        batches = connection.sql(sql, params=params).to_arrow_reader(rows)
        yield batches.schema.empty_table()
        yield from gathered(batches)

    @contextmanager
    def scratch(self, query: Query) -> Iterator[Relation]:
        name = f"scratch_{uuid.uuid4().hex}"
        with writer(self.address) as connection:
            sql, params = self._bound(connection, query)
            connection.execute(f"CREATE TEMPORARY TABLE {name} AS {sql}", params)
            yield Relation(name)
            connection.execute(f"DROP TABLE {name}")

    def define(self, statement: str) -> None:
        with writer(self.address) as connection:
            make_room(connection)
            connection.execute(expand(statement, self.relation))

    def repair(self, catalog: Catalog) -> None:
        with writer(self.address) as connection:
            connection.begin()
            if connection.execute("SELECT head FROM store_head").fetchall() != [(catalog.head,)]:
                raise HeadMoved
            self._define(connection, catalog)
            connection.commit()

    def purge(self) -> None:
        """DuckDB frees blocks without wiping them, so the store is copied to a new file that takes its place."""
        from filelock import FileLock

        draft = f"{self.address}.rewritten"
        try:
            with FileLock(f"{draft}.lock"):
                remove_leftovers(self.address)
                while not self._rewrite(draft):
                    with writer(self.address) as connection:
                        connection.execute("CHECKPOINT")
        except OSError as error:
            raise RunFailed(f"cannot rewrite the store {self.address}: {error.strerror}") from error

    def _rewrite(self, draft: str) -> bool:
        """False if there is a log, which would not fit the new file. The read lock keeps writers out meanwhile."""
        with reader(self.address) as connection:
            if os.path.exists(f"{self.address}.wal"):
                return False
            remove_database(draft)
            make_room(connection)
            try:
                ((name,),) = connection.execute("SELECT current_database()").fetchall()
                literal, alias = draft.replace("'", "''"), self.syntax.quote(f"{name}_rewritten")
                connection.execute(f"ATTACH '{literal}' AS {alias} (TYPE duckdb, READ_WRITE)")
                shutil.copymode(self.address, draft)
                connection.execute(f"COPY FROM DATABASE {self.syntax.quote(name)} TO {alias}")
                connection.execute(f"CHECKPOINT {alias}; DETACH {alias}")
                os.replace(draft, self.address)
            finally:
                remove_database(draft)
        return True

    def create(self, catalog: Catalog) -> None:
        if os.path.exists(self.address):
            if not self.columns("store_head"):
                with writer(self.address) as connection:
                    self._start(connection, catalog)
            return
        # Made under another name, so that a process killed half way leaves no broken file.
        draft = f"{self.address}.{uuid.uuid4().hex}"
        try:
            os.makedirs(os.path.dirname(draft), exist_ok=True)
            with writer(draft) as connection:
                self._start(connection, catalog)
                connection.execute("CHECKPOINT")
            with suppress(FileExistsError):
                os.link(draft, self.address)
        except OSError as error:
            raise RunFailed(f"cannot create the store {self.address}: {error.strerror}") from error
        finally:
            remove_database(draft)

    def _start(self, connection: Connection, catalog: Catalog) -> None:
        if _columns(connection, "store_head"):
            return
        for name in (*catalog.tables, *self.view_names(catalog)):
            if _columns(connection, name):
                raise InvalidInput(f"{self.address} is no eventgate store and has a table {name}; use another --store")
        connection.begin()
        connection.execute(
            f"CREATE TABLE store_head ({', '.join(self._column_sql(catalog.tables['store_head']).values())})"
        )
        connection.execute(
            f"CREATE TABLE contracts ({', '.join(self._column_sql(catalog.tables['contracts']).values())})"
        )
        connection.execute(f"INSERT INTO store_head BY NAME {self._first_head_sql()}")
        connection.commit()

    def _define(self, connection: Connection, catalog: Catalog, before: Catalog | None = None) -> None:
        contract = catalog.contract
        unique = _UNIQUE | {
            field.column for field in contract.identity if field.is_text and len(contract.identity) == 1
        }
        if contract.secret:  # hashes and sealed values are random bytes
            slots = (slot for slot in contract.slots.all if slot.column_type.meaning == "hash")
            unique |= {"_extra", "payload", *(catalog.stored_as(contract)[slot.column] for slot in slots)}
        for table in catalog.tables.values():
            columns, present = self._column_sql(table), _columns(connection, table.name)
            columns |= {name: f"{columns[name]} USING COMPRESSION uncompressed" for name in columns.keys() & unique}
            if present is None:
                connection.execute(f"CREATE TABLE {self.relation(table.name)} ({', '.join(columns.values())})")
            for name in columns if present else ():
                if name not in (present or {}):
                    connection.execute(f"ALTER TABLE {self.relation(table.name)} ADD COLUMN {columns[name]}")
        for statement in self._view_statements(catalog, before):
            connection.execute(statement)
        connection.execute(
            "CREATE OR REPLACE MACRO events_between(received_from, received_to) AS TABLE SELECT * FROM events "
            "WHERE _received_at >= received_from::TIMESTAMPTZ AND _received_at < received_to::TIMESTAMPTZ"
        )

    def commit(self, transaction: Transaction) -> datetime:
        with writer(self.address) as connection:
            # Taken under the lock, so that no reader has looked at the store since this time.
            time = max(filter(None, [datetime.now(UTC), transaction.earliest]))
            stamp = self.syntax.time(time)
            if transaction.statements:
                make_room(connection)
            else:
                connection.execute(_APPENDING)
            connection.begin()
            if connection.execute(self._advance_sql(transaction, stamp)).fetchall() != [(1,)]:
                raise HeadMoved
            if transaction.after.versions != transaction.before.versions:
                self._define(connection, transaction.after, transaction.before)
            for statement in transaction.statements:
                connection.execute(*self._bound(connection, statement))
            for name, (columns, rows) in transaction.rows.items():
                connection.register("staged", rows)
                connection.execute(self._insert_sql(transaction.after.tables[name], columns, "staged", stamp))
            interrupts.check()
            connection.commit()
        return time

    def _bound(self, connection: Connection, query: Query) -> tuple[str, dict[str, Any] | None]:
        given = {
            name: rows.sql if isinstance(rows, Relation) else f"given_{name}" for name, rows in query.tables.items()
        }
        sql = self._sql(query, given)
        for name, rows in query.tables.items():
            if not isinstance(rows, Relation):
                connection.register(given[name], rows)
        used = {name: value for name, value in query.params.items() if re.search(rf"@{name}\b", sql)}
        return re.sub(r"@(\w+)", lambda m: f"${m[1]}" if m[1] in used else m[0], sql), used or None


def _columns(connection: Connection, name: str) -> dict[str, str] | None:
    # Not DESCRIBE: a missing table would abort the transaction.
    literal = name.replace("'", "''")
    named = f"lower(table_name) = lower('{literal}')"
    sql = f"SELECT column_name, data_type FROM duckdb_columns() WHERE NOT internal AND {named}"
    return dict(connection.execute(sql + " ORDER BY column_index").fetchall()) or None
