"""Saves an export. It replaces an earlier one of the same contract, and nobody's own file."""

from collections.abc import Mapping
from pathlib import Path

from eventgate.support.errors import InvalidInput


def replace_export(folder: Path, files: Mapping[str, str], contract_name: str) -> list[Path]:
    """Gives the files of the earlier export that were removed, such as the model of a case that has gone."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        earlier = {path.name for path in folder.iterdir() if _is_exported(path, contract_name)}
        if taken := [name for name in files if name not in earlier and (folder / name).exists()]:
            raise InvalidInput(f"{folder / taken[0]} is not from an export; move it, or give another --output")
        for name, text in files.items():
            (folder / name).write_text(f"{_heading(name, contract_name)}\n{text}", "utf-8")
        removed = [folder / name for name in sorted(earlier - files.keys())]
        for path in removed:
            path.unlink()
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InvalidInput(f"{error.filename}: {error.strerror}; give another --output") from error
    return removed


def _heading(name: str, contract_name: str) -> str:
    """It has the file's name, so that a copy is its maker's own."""
    comment = "--" if name.endswith(".sql") else "#"
    return f"{comment} {name} is written by `eventgate contract export` for {contract_name}. An edit will be lost."


def _is_exported(path: Path, contract_name: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(1000).rstrip() == _heading(path.name, contract_name)
