"""Opening a DuckDB file that other threads and processes use too."""

import logging
import os
import re
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from time import monotonic, sleep
from typing import Any

import duckdb

from eventgate.support import interrupts
from eventgate.support.errors import RunFailed

Connection = duckdb.DuckDBPyConnection

LOCK_WAIT_SECONDS = 600
_SILENT_SECONDS = 2
MEMORY_MB = 900

# DuckDB lets a process open a file in one mode at a time, so threads take turns as processes do.
_turns: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)
_connections: dict[str, Connection] = {}
_log = logging.getLogger(__name__)


def reader(path: str) -> AbstractContextManager[Connection]:
    return _open(path, read_only=True)


def writer(path: str) -> AbstractContextManager[Connection]:
    return _open(path, read_only=False)


@contextmanager
def _open(path: str, *, read_only: bool) -> Iterator[Connection]:
    """Nested uses share the outermost one's connection."""
    try:
        with _turns[path]:
            if path in _connections:
                try:
                    yield _connections[path]
                except BaseException:
                    if not read_only:  # closing would have done this
                        with suppress(duckdb.Error):
                            _connections[path].rollback()
                    raise
                return
            with configured(_connect(path, read_only)) as connection:
                _connections[path] = connection
                try:
                    yield connection
                finally:
                    del _connections[path]
    except duckdb.Error as error:
        raise RunFailed(f"the store {path} failed: {str(error).splitlines()[0]}") from error


def _connect(path: str, read_only: bool) -> Connection:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "memory_limit": f"{MEMORY_MB}MB",
        "temp_directory": f"{path}.tmp-{os.getpid()}",  # readers would otherwise spill into the same files
    }
    started, said = monotonic(), False
    while True:
        try:
            before = _inode(path)
            # The prefix keeps DuckDB from opening a CSV or SQLite file as if it were a database.
            connection = duckdb.connect(f"duckdb:{path}", read_only=read_only, config=config)
            if before in (None, _inode(path)):
                return connection
            connection.close()  # `purge` replaced the file between opening and locking it
        except duckdb.IOException as error:
            held = re.search("Could not set lock|used by another process", str(error))
            if not held or monotonic() - started > LOCK_WAIT_SECONDS:
                raise
            if not said and (said := monotonic() - started > _SILENT_SECONDS):
                holder = re.search(r"PID (\d+)", str(error))
                who = f"process {holder[1]}" if holder else "another process"
                _log.warning("Waiting for %r, which %s has open, for up to ten minutes.", path, who)
            interrupts.check()
            sleep(0.05)


def _inode(path: str) -> int | None:
    return os.stat(path).st_ino if os.path.exists(path) else None


def remove_database(path: str) -> None:
    for file in (path, f"{path}.wal"):
        with suppress(OSError):
            os.remove(file)


def remove_leftovers(path: str) -> None:
    """What killed processes left beside the file: rows that they spilled, and the name that it was created under."""
    folder, name = os.path.split(path)
    beside = [
        entry
        for entry in os.scandir(folder)
        if re.fullmatch(rf"{re.escape(name)}\.(tmp-\d+|[0-9a-f]{{32}})", entry.name)
    ]
    if beside:
        with writer(path):  # so no other process is using them
            for entry in beside:
                if entry.is_dir():
                    shutil.rmtree(entry, ignore_errors=True)
                elif entry.inode() == _inode(path):
                    os.remove(entry)


def configured(connection: Connection) -> Connection:
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection
