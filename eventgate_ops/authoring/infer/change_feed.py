"""Drafts the envelope of a change feed as Debezium writes it: `op`, the row `before` and `after`, and `source`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.infer.changed_key import Change, propose_key
from eventgate_ops.authoring.infer.event_time import EventTime
from eventgate_ops.authoring.infer.fields import Drafted, Drafter, Path, keys_of, value_at
from eventgate_ops.authoring.infer.identity import Identity
from eventgate_ops.authoring.naming import are_steps

_OPERATIONS = ("r", "c", "u", "d")
_POSITIONS = (
    (("lsn",),),  # PostgreSQL
    (("file",), ("pos",), ("row",)),  # MySQL and MariaDB
    (("commit_lsn",), ("change_lsn", "commit_lsn")),  # SQL Server, whose snapshot has no change_lsn
)
"""The fields of a position in the database's log, each with the keys of `source` that it reads."""
_BEFORE_IS_PERSONAL = (
    "holds each row as it was, with its personal data. To keep that out of the store, give the contract a `secret` "
    "and use `protect: drop` here"
)


@dataclass(frozen=True)
class ChangeFeed:
    envelope: Path
    """Where it is in a record. Kafka Connect may put it in `payload`, beside its `schema`."""
    fields: list[Drafted]
    """All but the row's columns, of which only the key is here."""
    operation: Drafted
    key: list[Drafted]
    position: list[Drafted]
    identity: Identity
    event_time: EventTime | None

    @property
    def entity(self) -> Keys:
        key, order = ([one.name for one in fields] for fields in (self.key, self.position))
        return {"key": key, "order_by": order, "deleted_if": f"{self.operation.name} = 'd'"}

    def row_of(self, record: Any) -> Keys:
        """The record with nothing but its `after`."""
        after = value_at(record, (*self.envelope, "after"))
        row = {} if after is None else {"after": after}
        for key in reversed(self.envelope if row else ()):
            row = {key: row}
        return row

    def adopt(self, column: Drafted) -> None:
        """A delete has no `after`, whether or not the sample holds one."""
        column.name = ".".join(column.path[len(self.envelope) :])
        column.keys = {key: value for key, value in column.keys.items() if key != "nullable"} | {"required": False}
        if _is_personal(column):  # even if the sample has no update, and so no `before`
            for before in (one for one in self.fields if one.path == (*self.envelope, "before")):
                before.keys["sensitive"], before.doubts = True, [_BEFORE_IS_PERSONAL]
            column.doubts.append("`before` holds it too, so protect both")


def _is_personal(one: Drafted) -> bool:
    return bool(one.keys.get("sensitive")) or any(map(_is_personal, one.members))


def find_envelope(rows: list[Any], within: Path = ()) -> Path | None:
    """The place where nearly all records have a change. Tombstones, which are null there, do not count."""
    objects = [value for row in rows if (value := value_at(row, within)) is not None]
    if objects and 2 * sum(map(is_change, objects)) > len(objects):
        return within
    keys = [key for key in keys_of(objects[:100]) if are_steps(key)] if len(within) < 2 else []
    nested = (key for key in keys if any(isinstance(value_at(one, (key,)), dict) for one in objects[:100]))
    return next((found for key in nested if (found := find_envelope(rows, (*within, key))) is not None), None)


def is_change(envelope: Any) -> bool:
    has_row = any(isinstance(value_at(envelope, (side,)), dict) for side in ("after", "before"))
    return has_row and envelope.get("op") in _OPERATIONS


def draft_change_feed(drafter: Drafter, rows: list[Any], envelope: Path) -> ChangeFeed | None:
    """`rows` are all changes. None if their rows have no column that could be a key, or nothing puts them in order."""

    def read(name: str, *paths: Path) -> Drafted:
        return drafter.field(name, rows, *((*envelope, *path) for path in paths))

    operation, table = read("op", ("op",)), read("table", ("source", "table"))
    changed_at = read("changed_at", ("source", "ts_ms"))
    if has_time := all(type(value) is int for value in changed_at.values):
        changed_at.keys |= {"type": "timestamp", "format": "epoch_ms"}
        changed_at.doubts = []
    positions = ([read(keys[0], *(("source", key) for key in keys)) for keys in known] for known in _POSITIONS)
    logged = next((fields for fields in positions if all(map(_is_usable, fields))), None)
    position = logged or [one for one in (changed_at, read("ts_ms", ("ts_ms",))) if _is_usable(one)][:1]
    if not position:
        return None
    tables = [table] if _is_usable(table) and len(set(table.values)) > 1 else []
    images = [value_at(row, (*envelope, side)) for row in rows for side in ("after", "before")]
    columns = [read(name, ("after", name), ("before", name)) for name in keys_of(images) if are_steps(name)]
    places = zip(*(map(str, one.values) for one in position), strict=True)
    changes = [
        Change(str(name), op, place, value_at(row, (*envelope, "after")))
        for name, op, place, row in zip(table.values, operation.values, places, rows, strict=True)
    ]
    if not (key := propose_key(columns, changes)):
        return None
    identity = _identity([*tables, *key.columns], position, is_key_sure=key.is_sure, is_logged=bool(logged))
    # The operation comes first, so that no column of the row takes its name.
    fields = list(dict.fromkeys([operation, *identity.fields, *([changed_at] if has_time else [])]))
    fields += _others(drafter, rows, envelope, {one.path for one in fields})
    event_time = EventTime(changed_at) if has_time else None
    return ChangeFeed(envelope, fields, operation, [*tables, *key.columns], position, identity, event_time)


def _is_usable(one: Drafted) -> bool:
    return one.can_be_key and 2 * one.values.count(None) < len(one.values)


def _identity(key: list[Drafted], position: list[Drafted], *, is_key_sure: bool, is_logged: bool) -> Identity:
    doubts = []
    if not is_key_sure:
        names = ", ".join(one.name for one in key)
        doubts += [f"a change does not say which columns are its table's key; {names} is a guess, here and in `entity`"]
    if not is_logged:
        doubts += ["no position in the database's log was found, and two changes of a row may share a time; use one"]
    comment = "A change is named by its row's key and its place in the log, which all rows of a snapshot share."
    return Identity([*key, *position], ". Also, ".join(doubts) or comment, not doubts)


def _others(drafter: Drafter, rows: list[Any], envelope: Path, taken: set[Path]) -> Iterator[Drafted]:
    """What the connector adds differs when it sends a change again, as it does after a restart."""
    for length in range(len(envelope), -1, -1):
        parent = envelope[:length]
        for key in keys_of([value_at(row, parent) for row in rows]):
            path = (*parent, key)
            if path in (*taken, envelope[: length + 1], (*envelope, "after")) or (parent and not are_steps(key)):
                continue
            one = drafter.field(key, rows, path)
            if all(value is None or isinstance(value, dict) for value in one.values):
                one.keys, one.doubts = one.keys | {"type": "json"}, []
            one.keys.pop("nullable", None)
            one.keys |= {"required": False} | ({} if path == (*envelope, "before") else {"compare": False})
            yield one
