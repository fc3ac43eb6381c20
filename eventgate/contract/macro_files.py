"""Macros that several contracts share: `macros: {include: [common.yaml]}`."""

from typing import TYPE_CHECKING

from eventgate.contract.yaml_text import read_yaml
from eventgate.errors import InvalidInput

if TYPE_CHECKING:
    from eventgate.contract.model import Contract


def macros_of(contract: "Contract") -> dict[str, str]:
    """An included file is a mapping from signature to SQL, bare or under a `macros` key."""
    sources = {name: read_yaml(text, name) for name, text in contract.includes.items()}
    sources[contract.origin] = {key: sql for key, sql in contract.spec.macros.items() if key != "include"}
    macros: dict[str, str] = {}
    for name, written in sources.items():
        entries = written.get("macros", written) if isinstance(written, dict) else None
        if not isinstance(entries, dict) or not all(isinstance(sql, str) for sql in entries.values()):
            raise InvalidInput(f"{name}: macros: write each macro as `name(a, b): SQL expression`")
        if repeated := sorted(macros.keys() & entries.keys()):
            raise InvalidInput(f"{name}: macros.{repeated[0]}: is defined twice; keep one")
        macros |= entries
    return macros
