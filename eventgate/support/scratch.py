"""Temporary folders that hold payloads. SIGTERM removes them; one that a killed process left is removed by the next."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _LOCK, _READY = "eventgate-staging-", "lock", "ready"
# The last line is for a container's first process, which the signal does not end.
_REMOVE_AND_END = """
import shutil, signal, sys
for folder in sys.argv[1:]:
    shutil.rmtree(folder, ignore_errors=True)
signal.raise_signal(signal.SIGTERM)
sys.exit(128 + signal.SIGTERM)"""
_in_use: set[str] = set()


@contextmanager
def scratch_folder() -> Iterator[str]:
    sweep_abandoned()
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK)),
        _removed_on_sigterm(folder),
    ):
        Path(folder, _READY).touch()
        yield folder


def sweep_abandoned() -> None:
    """The system releases the lock of a process that dies. A folder with nothing else may be about to get its lock."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is another user's, or in use: a Timeout is an OSError
            if not folder.is_symlink() and any(entry.name != _LOCK for entry in folder.iterdir()):
                with FileLock(folder / _LOCK, blocking=False):
                    shutil.rmtree(folder)


@contextmanager
def _removed_on_sigterm(folder: str) -> Iterator[None]:
    """A program that handles the signal itself is left to do so."""
    takes_over = threading.current_thread() is threading.main_thread()
    takes_over = takes_over and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    _in_use.add(folder)
    if takes_over:
        signal.signal(signal.SIGTERM, _remove_and_end)
    try:
        yield
    finally:
        _in_use.discard(folder)
        if takes_over:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _remove_and_end(*_: object) -> None:
    """`exec` ends every thread first, so that none writes to a folder again, or commits what is left of one."""
    os.execv(sys.executable, [sys.executable, "-I", "-S", "-c", _REMOVE_AND_END, *_in_use])
