"""Proposes which columns of a change feed's rows are their table's key."""

from collections import Counter, defaultdict
from itertools import combinations
from typing import Any, NamedTuple

from eventgate.support import strict_json
from eventgate_ops.authoring.infer.fields import Drafted
from eventgate_ops.authoring.infer.words import is_code, words

_MAX_CANDIDATES, _MAX_COLUMNS = 8, 3


class Change(NamedTuple):
    table: str
    operation: str
    position: tuple[str, ...]
    after: Any


class Key(NamedTuple):
    columns: list[Drafted]
    is_sure: bool


def propose_key(columns: list[Drafted], changes: list[Change]) -> Key | None:
    """`columns` have, for each change, the value after it or else before it. A delete may carry only its key."""
    tables = {change.table.rpartition(".")[2].lower() for change in changes}

    def is_own_id(one: Drafted) -> bool:
        """`id`, or `order_id` in the table `orders`."""
        *owner, last = words(one.name) or [""]
        return last in ("id", "uuid") and (not owner or any(t.startswith("_".join(owner)[:-1]) for t in tables))

    usable = [one for one in columns if one.can_be_key and None not in one.values and "" not in one.values]
    usable.sort(key=lambda one: (not is_own_id(one), not is_code(one.name)))
    codes = [one for one in usable if is_code(one.name)]
    candidates = [
        list(chosen)
        for some in (codes, usable)
        for size in range(1, _MAX_COLUMNS + 1)
        for chosen in combinations(some[:_MAX_CANDIDATES], size)
        # An amount or a name tells the rows of a small sample apart too, so it only adds to the likeliest code.
        if some is codes or not codes or codes[0] in chosen
    ]
    if not candidates:
        return None
    inserts_and_deletes = _once_each(changes)
    best = next((one for one in candidates if not _is_shared(one, changes, inserts_and_deletes)), None)
    return Key(best or candidates[0], best == usable[:1] and is_own_id(usable[0]))


def _once_each(changes: list[Change]) -> list[int]:
    """The changes that add or remove a row, without their resends."""
    distinct = {
        (*change[:3], index if change.operation == "d" else strict_json.dumps(change.after)): index
        for index, change in enumerate(changes)
        if change.operation != "u"
    }
    return list(distinct.values())


def _is_shared(columns: list[Drafted], changes: list[Change], indexes: list[int]) -> bool:
    """Whether two rows must have had the same values at one time."""
    by_key: dict[Any, list[Change]] = defaultdict(list)
    for index in indexes:
        by_key[changes[index].table, *(str(one.values[index]) for one in columns)].append(changes[index])
    for own in by_key.values():
        in_snapshots = Counter(change.position for change in own if change.operation == "r")
        operations = Counter(change.operation for change in own)
        if max(in_snapshots.values(), default=0) + operations["c"] - operations["d"] > 1:
            return True
    return False
