"""Names for a draft's fields, columns and views, where the defaults would be refused."""

from collections.abc import Collection, Iterable

from eventgate.contract.names import RESERVED_NAME, STORE_RELATIONS, safe_letters, safe_name
from eventgate_ops.authoring.contract_yaml import Keys


def name_columns_and_views(contract: Keys, *, reserved_prefix: str) -> None:
    """Adds `column` and `view` keys. `reserved_prefix` goes before a column name that the gate keeps for itself."""
    common = _name_columns(contract["fields"], (), reserved_prefix)
    cases = contract.get("variants", {}).get("cases", {})
    for case in cases.values():
        _name_columns(case.get("fields", {}), common, reserved_prefix)
    _name_views(cases)


def _name_columns(fields: dict[str, Keys], others: Iterable[str], reserved_prefix: str) -> set[str]:
    taken = set(others)
    for position, (name, keys) in enumerate(fields.items(), 1):
        default = safe_name(name, position)
        column = _free(reserved_prefix + default[:190] if RESERVED_NAME.match(default) else default, position, taken)
        keys |= {"column": column} if column != default else {}
        _name_columns(keys.get("fields", {}), (), reserved_prefix)
    return taken


def _name_views(cases: dict[str, Keys]) -> None:
    """The first case with a safe name keeps it."""
    defaults = {value: f"events_{safe_letters(value)}" for value in cases}
    taken = {*STORE_RELATIONS, "events_", *(view.lower() for view in defaults.values())}
    kept = {*STORE_RELATIONS, "events_"}
    for position, (value, view) in enumerate(defaults.items(), 1):
        if view.lower() in kept:
            wanted = view if safe_letters(value) else f"events_case_{position}"
            cases[value] = {"view": _free(wanted, position, taken)} | cases[value]
        kept.add(view.lower())


def _free(wanted: str, number: int, taken: set[str]) -> str:
    """Takes the name, or one with a number after it. The databases do not tell names apart by case."""
    name = wanted
    while name.lower() in taken:
        name = f"{wanted[:190]}_{number}"
        number += 1
    taken.add(name.lower())
    return name


def unlike(name: str, taken: Collection[str]) -> str:
    """The field name, lengthened until no other field has it."""
    while name in taken:
        name += "_"
    return name


def are_steps(*keys: str) -> bool:
    """Whether a `path` can lead through these keys."""
    return all(key and "." not in key for key in keys)
