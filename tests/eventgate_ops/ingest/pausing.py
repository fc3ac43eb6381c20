"""Runs a command in a child process that stops at a chosen moment, says so, and waits to be let go or killed."""

import os
import pkgutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import duckdb

from tests.commit_hooks import duckdb_commits

_PAUSED, SIGNALLED = "paused\n", "signalled\n"


@contextmanager
def paused_at(moment, *arguments, cwd, env=None):
    """Gives the process once it has stopped, and fails if it ends first. Closing its input lets it go on."""
    command = [sys.executable, "-m", __name__, moment, *arguments]
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path} | (env or {})
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=cwd, env=environment, text=True, **pipes) as process:
        try:
            said = process.stderr.readline()
            assert said == _PAUSED, f"the command did not reach {moment!r}: {said}"
            yield process
        finally:
            process.kill()


def _pause():
    if not sys.stdin.closed:
        os.write(2, _PAUSED.encode())
        sys.stdin.read()
        sys.stdin.close()


def _saying_so(on_signal):
    """A test waits for this before it lets the process go on, or a thread could get ahead of the signal."""

    def handler(*arguments):
        try:
            on_signal(*arguments)
        finally:
            os.write(2, SIGNALLED.encode())

    return handler


def _staged():
    """Checked records lie in the temporary folder, and the store is about to be asked about them."""
    connect = duckdb.connect

    def on_connect(*args, **options):
        if any(Path(tempfile.gettempdir()).rglob("*.arrow")):
            _pause()
        return connect(*args, **options)

    return patch.object(duckdb, "connect", on_connect)


def _locked_out():
    """Another process's lock has refused this one three times, so it is trying again."""
    connect, refusals = duckdb.connect, []

    def on_connect(*args, **options):
        try:
            return connect(*args, **options)
        except duckdb.IOException as error:
            refusals.append(error)
            if len(refusals) == 3:
                _pause()
            raise

    return patch.object(duckdb, "connect", on_connect)


def _inserted():
    """The transaction holds the run's rows, and has not committed."""

    def on_commit(connection):
        if _holds_a_file(connection):
            _pause()
        connection.commit()

    return duckdb_commits(on_commit)


def _committed():
    """The run's transaction has committed, and the store is still open."""

    def on_commit(connection):
        connection.commit()
        if _holds_a_file(connection):
            _pause()

    return duckdb_commits(on_commit)


def _holds_a_file(connection):
    return connection.execute("SELECT COUNT(*) FROM files").fetchone() != (0,)


def _at_call(target, *, after=False):
    real = pkgutil.resolve_name(target)

    def call(*args, **options):
        if not after:
            _pause()
        result = real(*args, **options)
        _pause()
        return result

    return patch(target, call)


ERASING = {
    "cleared": lambda: duckdb_commits(lambda _: _pause()),
    "audited": lambda: duckdb_commits(lambda connection: (connection.commit(), _pause())),
    "removing files": lambda: _at_call("eventgate.support.locations.remove"),
    "files removed": lambda: _at_call("eventgate.support.locations.remove", after=True),
    "copying": lambda: _at_call("shutil.copymode"),
    "copied": lambda: _at_call("os.replace"),
    "renamed": lambda: _at_call("os.replace", after=True),
}
"""The steps of an erasure, in order. Its transaction commits between the first two."""
_BIGQUERY = "eventgate.store.bigquery.database.BigQueryDatabase"
ERASING_ON_BIGQUERY = {
    "script ready": lambda: _at_call(f"{_BIGQUERY}._script", after=True),
    "script run": lambda: _at_call(f"{_BIGQUERY}.commit", after=True),
} | {moment: ERASING[moment] for moment in ("removing files", "files removed")}
"""Likewise. There is no file to rewrite."""


if __name__ == "__main__":
    from eventgate.support import interrupts
    from eventgate_ops.cli import main

    interrupts._on_signal = _saying_so(interrupts._on_signal)
    moments = {"staged": _staged, "locked out": _locked_out, "inserted": _inserted, "committed": _committed}
    with (moments | ERASING | ERASING_ON_BIGQUERY)[sys.argv[1]]():
        sys.exit(main(sys.argv[2:]))
