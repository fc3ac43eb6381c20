"""The contract that is written from what was gathered."""

import re

from eventgate.contract.names import safe_name
from eventgate.loading import parse_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.contract_yaml import Keys, Place, contract_yaml
from eventgate_ops.authoring.importing.imported import Fields, Imported
from eventgate_ops.authoring.naming import name_columns_and_views

_IDENTITY_TYPES = ("string", "integer", "decimal", "date", "timestamp")


def contract_text(imported: Imported, name: str, identity: list[str], origin: str) -> str:
    """A contract that loads if it is saved as `origin`, with whatever was lost as comments at its top."""
    contract: Keys = {
        "name": re.sub(r"^[^A-Za-z]+", "", safe_name(name, 1))[:64] or "imported",
        "version": 1,
        **imported.other_keys,
        "identity": _identity(imported, identity or imported.identity),
        "unknown_fields": imported.unknown_fields,
        "fields": imported.fields,
    }
    if imported.cases:
        cases = {value: {"fields": case.fields} if case.fields else {} for value, case in imported.cases.items()}
        contract["variants"] = {"by": imported.variants_by, "cases": cases}
    name_columns_and_views(contract, reserved_prefix="field")
    text = contract_yaml(contract, _comments(imported))
    parse_contract(text, origin)
    return text


def _comments(imported: Imported) -> dict[Place, list[str]]:
    top = [f"Not carried over: {where}: {lost}" for where, lost in imported.not_carried]
    comments: dict[Place, list[str]] = {(): top + [f"Unlike the schema: {how}" for how in imported.differences]}
    parts: dict[Place, Imported] = {("variants", "cases", value): case for value, case in imported.cases.items()}
    for parent, part in (parts | {(): imported}).items():
        for where, description in part.descriptions.items():
            comments[(*parent, *(key for name in where.split("[].") for key in ("fields", name)))] = [description]
    return comments


def _identity(imported: Imported, given: list[str]) -> list[str]:
    shared = imported.fields | _in_every_case([case.fields for case in imported.cases.values()])
    usable = [name for name, keys in shared.items() if keys["type"] in _IDENTITY_TYPES]
    if not usable:
        raise InvalidInput("the schema has no text, number or time that could name an event; add such a field")
    if unknown := [name for name in given if name not in usable]:
        raise InvalidInput(f"--identity: {unknown[0]!r} cannot name an event; use one of {', '.join(usable)}")

    def unlikeliness(name: str) -> tuple[bool, ...]:
        optional = not shared[name].get("required", True) or "nullable" in shared[name]
        is_id = re.search(r"(?i:(\A|[_.])(id|key|uuid))\Z|[a-z]I[dD]\Z", name)
        return not is_id, name == imported.variants_by, "." in name, optional, name.lower() != "id"

    if not given:
        given = [min(usable, key=unlikeliness)]
        imported.note("identity", f"the schema names none; {given[0]} is a proposal, so check it or give --identity")
    for name in given:
        if name not in imported.fields:
            imported.note(name, "what the cases say of it differently, since an identity is common to all")
            imported.fields[name] = shared[name]
            for case in imported.cases.values():
                del case.fields[name]
        keys = imported.fields[name]
        required, nullable = keys.pop("required", True), keys.pop("nullable", False)
        if nullable or not required:
            imported.note(name, "may be null in the schema, but an identity is required")
    return list(dict.fromkeys(given))


def _in_every_case(cases: list[Fields]) -> Fields:
    """The fields that differ only in their limits, with the keys that they agree on."""
    found = {}
    for name, keys in cases[0].items() if cases else ():
        agreed = {
            key: value for key, value in keys.items() if all(one.get(name, {}).get(key) == value for one in cases)
        }
        if "type" in agreed and agreed.get("scale") == keys.get("scale"):
            found[name] = agreed
    return found
