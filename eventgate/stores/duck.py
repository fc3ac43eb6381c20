"""The store as one DuckDB file. The file is open only for the length of a query or a commit."""

import os
import re
import shutil
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any

import duckdb

from eventgate.column_types import Dialect, quote
from eventgate.errors import InvalidInput, RunFailed
from eventgate.stores.base import HeadMoved, Query, Store, Transaction
from eventgate.stores.catalog import Catalog
from eventgate.stores.scope import expand
from eventgate.stores.tables import Table
from eventgate.stores.views import views

if TYPE_CHECKING:
    import pyarrow as pa

Connection = duckdb.DuckDBPyConnection

LOCK_WAIT_SECONDS = 600
_BATCH_ROWS = 200_000
_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "900MB"}
# Trying to compress these takes half of a commit's time, and they are what look-ups scan.
_UNIQUE = {"_event_id", "_record_id", "_fingerprint", "event_id", "record_id", "fingerprint", "payload_sha256"}

# DuckDB lets a process open a file in one mode at a time, so threads take turns as processes do.
_turns: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)
_readers: dict[str, Connection] = {}


class DuckStore(Store):
    dialect: Dialect = "duckdb"

    def __init__(self, path: str) -> None:
        if not path or "://" in path:
            raise InvalidInput(f"{path!r} is not a store; give the path of a DuckDB file, or bq://project.dataset")
        self.address = os.path.realpath(path)

    def relation(self, name: str) -> str:
        return quote(name, self.dialect)

    def reading(self) -> AbstractContextManager[object]:
        return self._reader() if os.path.exists(self.address) else super().reading()

    def columns(self, name: str) -> dict[str, str] | None:
        if not os.path.exists(self.address):
            return None
        with self._reader() as connection:
            return _columns(connection, name)

    def run_rows(self, query: Query) -> list[dict[str, Any]]:
        with self._reader() as connection:
            result = connection.execute(*self._bound(connection, query))
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def run_batches(self, query: Query) -> Iterator["pa.Table"]:
        import pyarrow as pa

        with self._reader() as shared, _configured(shared.cursor()) as connection:
            sql, params = self._bound(connection, query)
            reader = connection.sql(sql, params=params).to_arrow_reader(_BATCH_ROWS)
            yield reader.schema.empty_table()
            for batch in reader:
                yield pa.Table.from_batches([batch])

    def repair(self, catalog: Catalog) -> None:
        with self._open(self.address, read_only=False) as connection:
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
                while not self._rewrite(draft):
                    with self._open(self.address, read_only=False) as connection:
                        connection.execute("CHECKPOINT")
        except OSError as error:
            raise RunFailed(f"cannot rewrite the store {self.address}: {error.strerror}") from error

    def _rewrite(self, draft: str) -> bool:
        """False if there is a log, which would not fit the new file. The read lock keeps writers out meanwhile."""
        with self._reader() as connection:
            if os.path.exists(f"{self.address}.wal"):
                return False
            _remove_database(draft)
            try:
                ((name,),) = connection.execute("SELECT current_database()").fetchall()
                literal = draft.replace("'", "''")
                connection.execute(f"ATTACH '{literal}' AS rewritten_store (TYPE duckdb, READ_WRITE)")
                shutil.copymode(self.address, draft)
                connection.execute(f"COPY FROM DATABASE {quote(name, self.dialect)} TO rewritten_store")
                connection.execute("CHECKPOINT rewritten_store; DETACH rewritten_store")
                os.replace(draft, self.address)
            finally:
                _remove_database(draft)
        return True

    def _create(self, catalog: Catalog) -> None:
        if os.path.exists(self.address):
            if not self.columns("store_head"):
                with self._open(self.address, read_only=False) as connection:
                    self._start(connection, catalog)
            return
        # Made under another name, so that a process killed half way leaves no broken file.
        draft = f"{self.address}.{uuid.uuid4().hex}"
        try:
            os.makedirs(os.path.dirname(draft), exist_ok=True)
            with self._open(draft, read_only=False) as connection:
                self._start(connection, catalog)
                connection.execute("CHECKPOINT")
            with suppress(FileExistsError):
                os.link(draft, self.address)
        except OSError as error:
            raise RunFailed(f"cannot create the store {self.address}: {error.strerror}") from error
        finally:
            _turns.pop(draft, None)
            _remove_database(draft)

    def _start(self, connection: Connection, catalog: Catalog) -> None:
        if _columns(connection, "store_head"):
            return
        for name in (*catalog.tables, *views(catalog, self.dialect)):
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

    def _define(self, connection: Connection, catalog: Catalog) -> None:
        for table in catalog.tables.values():
            columns, present = self._column_sql(table), _columns(connection, table.name)
            if present is None:
                connection.execute(f"CREATE TABLE {self.relation(table.name)} ({', '.join(columns.values())})")
            for name in columns if present else ():
                if name not in (present or {}):
                    connection.execute(f"ALTER TABLE {self.relation(table.name)} ADD COLUMN {columns[name]}")
        for name, sql in views(catalog, self.dialect).items():
            connection.execute(f"CREATE OR REPLACE VIEW {self.relation(name)} AS {expand(sql, self.relation)}")
        connection.execute(
            "CREATE OR REPLACE MACRO events_between(received_from, received_to) AS TABLE SELECT * FROM events "
            "WHERE _received_at >= received_from::TIMESTAMPTZ AND _received_at < received_to::TIMESTAMPTZ"
        )

    def _column_sql(self, table: Table) -> dict[str, str]:
        columns = super()._column_sql(table)
        return columns | {name: f"{columns[name]} USING COMPRESSION uncompressed" for name in columns.keys() & _UNIQUE}

    def _commit(self, transaction: Transaction) -> None:
        with self._open(self.address, read_only=False) as connection:
            connection.begin()
            if connection.execute(self._advance_sql(transaction)).fetchall() != [(1,)]:
                raise HeadMoved
            if transaction.after.versions != transaction.before.versions:
                self._define(connection, transaction.after)
            for name, rows in transaction.rows.items():
                connection.register("staged", rows)
                table = transaction.after.tables[name]
                connection.execute(self._insert_sql(table, rows.schema.names, "staged", transaction.time))
            for statement in transaction.statements:
                connection.execute(*self._bound(connection, statement))
            connection.commit()

    def _bound(self, connection: Connection, query: Query) -> tuple[str, dict[str, Any] | None]:
        given = {name: f"given_{name}" for name in query.tables}
        sql = self._sql(query, given)
        for name, rows in query.tables.items():
            connection.register(given[name], rows)
        used = {name: value for name, value in query.params.items() if re.search(rf"@{name}\b", sql)}
        return re.sub(r"@(\w+)", lambda m: f"${m[1]}" if m[1] in used else m[0], sql), used or None

    @contextmanager
    def _reader(self) -> Iterator[Connection]:
        with _turns[self.address]:
            if self.address in _readers:
                yield _readers[self.address]
                return
            with self._open(self.address, read_only=True) as connection:
                _readers[self.address] = connection
                try:
                    yield connection
                finally:
                    del _readers[self.address]

    @contextmanager
    def _open(self, path: str, *, read_only: bool) -> Iterator[Connection]:
        try:
            with _turns[path], _configured(_connect(path, read_only)) as connection:
                yield connection
        except duckdb.Error as error:
            raise RunFailed(f"the store {self.address} failed: {str(error).splitlines()[0]}") from error


def _connect(path: str, read_only: bool) -> Connection:
    deadline = monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            before = _inode(path)
            # The prefix keeps DuckDB from opening a CSV or SQLite file as if it were a database.
            connection = duckdb.connect(f"duckdb:{path}", read_only=read_only, config=_CONFIG)
            if before in (None, _inode(path)):
                return connection
            connection.close()  # `purge` replaced the file between opening and locking it
        except duckdb.IOException as error:
            held = re.search("Could not set lock|used by another process", str(error))
            if not held or monotonic() > deadline:
                raise
            sleep(0.05)


def _inode(path: str) -> int | None:
    return os.stat(path).st_ino if os.path.exists(path) else None


def _remove_database(path: str) -> None:
    for file in (path, f"{path}.wal"):
        with suppress(OSError):
            os.remove(file)


def _configured(connection: Connection) -> Connection:
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def _columns(connection: Connection, name: str) -> dict[str, str] | None:
    # Not DESCRIBE: a missing table would abort the transaction.
    literal = name.replace("'", "''")
    sql = f"SELECT column_name, data_type FROM duckdb_columns() WHERE NOT internal AND table_name = '{literal}'"
    return dict(connection.execute(sql + " ORDER BY column_index").fetchall()) or None
