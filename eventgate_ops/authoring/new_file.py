"""Saves a draft. It never replaces a contract that someone may have edited."""

import os

from eventgate.support.errors import InvalidInput


def refuse_unwritable(path: str) -> None:
    """To be asked before the work of drafting."""
    if os.path.lexists(path):
        raise InvalidInput(f"{path} exists already; remove it, or give another --output")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise InvalidInput(f"{path}: there is no folder {folder}; make it, or give another --output")


def write_new(path: str, text: str) -> None:
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except (FileExistsError, PermissionError) as error:
        raise InvalidInput(f"{path}: {error.strerror}; give another --output") from error
