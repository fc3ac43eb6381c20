"""Proposes which fields name an event."""

from itertools import combinations
from typing import Any, NamedTuple

from eventgate_ops.authoring.infer_types import is_code, words

# A real feed has a few conflicts, so an identifier need not be quite unique.
_NEARLY = 0.9
_MAX_CANDIDATES = 8


class Identity(NamedTuple):
    fields: list[str]
    distinct: int
    is_sure: bool
    """Its names are those of identifiers, and its values tell nearly all records apart."""


def propose_identity(columns: dict[str, list[Any]]) -> Identity:
    """`columns` are the fields that could serve, with a value or None for each of the different records."""
    count = len(next(iter(columns.values())))
    usable = [name for name, values in columns.items() if sum(map(_is_given, values)) >= _NEARLY * count]
    usable = usable or list(columns)
    codes = [name for name in usable if is_code(name)][:_MAX_CANDIDATES]

    def distinct(names: tuple[str, ...]) -> int:
        return len(set(zip(*(columns[name] for name in names), strict=True)))

    for name in codes:
        if words(name) in (["id"], ["event", "id"], ["uuid"]) and 2 * distinct((name,)) > count:
            return Identity([name], distinct((name,)), distinct((name,)) >= _NEARLY * count)
    others = [*codes, *(name for name in usable if name not in codes)][:_MAX_CANDIDATES]
    tried = []
    for names, share in ((codes, _NEARLY), (others, 1)):
        for size in range(1, min(3, len(names)) + 1):
            best = max(combinations(names, size), key=distinct)
            if distinct(best) >= share * count:
                return Identity(list(best), distinct(best), names is codes)
            tried.append(best)
    best = max(tried, key=distinct)
    return Identity(list(best), distinct(best), False)


def _is_given(value: Any) -> bool:
    return value is not None and value != ""
