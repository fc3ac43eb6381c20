"""Macros that several contracts share: `macros: {include: [common.yaml]}`."""

from eventgate.contract.spec import ContractSpec
from eventgate.contract.yaml_text import read_yaml
from eventgate.fields.spec import as_list
from eventgate.support.errors import InvalidInput


def macros_of(spec: ContractSpec, origin: str, includes: dict[str, str]) -> dict[str, str]:
    """An included file is a mapping from signature to SQL, bare or under a `macros` key."""
    sources = {name: read_yaml(includes[name], name) for name in as_list(spec.macros.get("include"))}
    sources[origin] = {key: sql for key, sql in spec.macros.items() if key != "include"}
    macros: dict[str, str] = {}
    for name, written in sources.items():
        entries = written.get("macros", written) if isinstance(written, dict) else None
        if not isinstance(entries, dict) or not all(isinstance(sql, str) for sql in entries.values()):
            raise InvalidInput(f"{name}: macros: write each macro as `name(a, b): SQL expression`")
        if repeated := sorted(macros.keys() & entries.keys()):
            raise InvalidInput(f"{name}: macros.{repeated[0]}: is defined twice; keep one")
        macros |= entries
    return macros
