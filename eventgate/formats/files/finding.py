"""From what a person types to the files that are meant."""

import glob
import os
import posixpath
from collections.abc import Sequence

from eventgate.support import locations
from eventgate.support.errors import InvalidInput

_NOT_DATA = (".crc", ".tmp", ".md", ".yaml", ".yml", ".avsc", ".proto", ".duckdb", ".wal", ".lock", "_$folder$")


def find_files(patterns: Sequence[str]) -> list[str]:
    """The files that names, globs, folders and `gs://` addresses stand for, each once, in the order given."""
    found: dict[str, str] = {}
    for pattern in patterns:
        matched = locations.matching(pattern)
        if not any(_is_data([posixpath.basename(location)]) for location in matched):
            matched = [file for folder in _folders(pattern) for file in _data_under(folder)] or matched
        if not matched and os.path.isdir(pattern):
            raise InvalidInput(f"{pattern}: there is no data file under this folder; check the name")
        if not matched and os.path.exists(pattern):
            raise InvalidInput(f"{pattern} is a pipe or a device; save the data to a file and give its name")
        if not matched:
            raise InvalidInput(f"{pattern}: no such file; check the name or the glob")
        for location in matched:
            found.setdefault(locations.absolute(location), location)
    return list(found.values())


def _folders(pattern: str) -> list[str]:
    """As globs."""
    if locations.is_remote(pattern):
        return [pattern]
    matched = (path for path in sorted(glob.glob(pattern, recursive=True)) if _is_data([os.path.basename(path)]))
    return [glob.escape(path) for path in ([pattern] if os.path.isdir(pattern) else matched) if os.path.isdir(path)]


def _data_under(folder: str) -> list[str]:
    folder = folder.rstrip("/") + "/"
    found = locations.matching(folder + "**/*")
    return [location for location in found if _is_data(location.split("/")[folder.count("/") :])]


def _is_data(names: list[str]) -> bool:
    """Of a file and its folders. Writers keep their own, such as `_SUCCESS`, under names that begin with `_` or `.`."""
    hidden = any(name.startswith(("_", ".")) and "=" not in name for name in names)
    return not (hidden or names[-1].lower().endswith(_NOT_DATA))
