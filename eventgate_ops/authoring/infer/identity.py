"""Proposes which fields name an event."""

from itertools import combinations
from typing import Any, NamedTuple

from eventgate.support import strict_json
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.infer.fields import Drafted
from eventgate_ops.authoring.infer.words import is_code, words

# A real feed has a few conflicts, so an identifier need not be quite unique.
_NEARLY = 0.9
_MAX_CANDIDATES = 8


class Identity(NamedTuple):
    fields: list[Drafted]
    comment: str
    is_sure: bool


class _Columns(NamedTuple):
    names: list[str]
    distinct: int
    is_sure: bool
    """Its names are those of identifiers, and its values tell nearly all records apart."""


def propose_identity(fields: list[Drafted]) -> Identity:
    """`fields` have the values of records that all differ."""
    usable = {one.name: one for one in fields if one.can_be_key}
    if not usable:
        raise InvalidInput("no column of text, integers or times could name an event; add an id to the file")
    found = _telling_apart({name: list(map(_hashable, one.values)) for name, one in usable.items()})
    chosen = [usable[name] for name in found.names]
    support = f"has {found.distinct:,} values in {len(chosen[0].values):,} different records"
    if found.is_sure:
        return Identity(chosen, f"Names an event, and cannot be changed once a store exists. It {support}.", True)
    return Identity(
        chosen, f"cannot tell what names an event; this {support}, which may be chance. Ask the producer", False
    )


def _hashable(value: Any) -> Any:
    return strict_json.number_text(value) if isinstance(value, strict_json.Number) else value


def _telling_apart(columns: dict[str, list[Any]]) -> _Columns:
    """`columns` are the fields that could serve, with a value or None for each of the different records."""
    count = len(next(iter(columns.values())))
    usable = [name for name, values in columns.items() if sum(map(_is_given, values)) >= _NEARLY * count]
    usable = usable or list(columns)
    codes = [name for name in usable if is_code(name)][:_MAX_CANDIDATES]

    def distinct(names: tuple[str, ...]) -> int:
        return len(set(zip(*(columns[name] for name in names), strict=True)))

    for name in codes:
        if words(name) in (["id"], ["event", "id"], ["uuid"]) and 2 * distinct((name,)) > count:
            return _Columns([name], distinct((name,)), distinct((name,)) >= _NEARLY * count)
    others = [*codes, *(name for name in usable if name not in codes)][:_MAX_CANDIDATES]
    tried = []
    for names, share in ((codes, _NEARLY), (others, 1)):
        for size in range(1, min(3, len(names)) + 1):
            best = max(combinations(names, size), key=distinct)
            if distinct(best) >= share * count:
                return _Columns(list(best), distinct(best), names is codes)
            tried.append(best)
    best = max(tried, key=distinct)
    return _Columns(list(best), distinct(best), False)


def _is_given(value: Any) -> bool:
    return value is not None and value != ""
