"""Decides what a draft holds: its fields and cases, its identity and its event time."""

from dataclasses import dataclass, field, replace
from typing import Any

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.infer.change_feed import ChangeFeed, draft_change_feed, find_envelope, is_change
from eventgate_ops.authoring.infer.event_time import EventTime, propose_event_time
from eventgate_ops.authoring.infer.fields import Drafted, Drafter, Path, separate_names, value_at
from eventgate_ops.authoring.infer.identity import Identity, propose_identity
from eventgate_ops.authoring.infer.variants import Case, draft_cases, is_type


@dataclass(frozen=True)
class Outline:
    fields: list[Drafted]
    identity: Identity
    event_time: EventTime | None
    by: Drafted | None = None
    cases: dict[str, Case] = field(default_factory=dict)
    entity: Keys | None = None


def outline_of(drafter: Drafter, rows: list[Any], by: Path | None, *, is_table: bool) -> Outline:
    """Records that are no change, or that have no type, do not shape the draft. It rejects them, and says so."""
    rows = [row for row in rows if is_type(value_at(row, by))] if by else rows
    feed, rows = _change_feed(drafter, rows)
    fields = list(feed.fields) if feed else []
    by_field = _by_field(drafter, rows, by, fields) if by else None
    drafter = replace(drafter, skipped=frozenset(one.path for one in fields))
    if feed:
        drafter, rows = replace(drafter, depth=drafter.depth + len(feed.envelope)), list(map(feed.row_of, rows))
    common, cases = draft_cases(drafter, rows, by_field, is_table=is_table) if by_field else (drafter.fields(rows), {})
    own = [case.fields for case in cases.values()]
    if feed:
        for column in (one for some in (common, *own) for one in some):
            feed.adopt(column)
    fields += common
    separate_names(fields, own)
    identity = feed.identity if feed else propose_identity(fields)
    for one in identity.fields:
        one.require()
    event_time = feed.event_time if feed else propose_event_time(fields)
    return Outline(fields, identity, event_time, by_field, cases, feed.entity if feed else None)


def _change_feed(drafter: Drafter, rows: list[Any]) -> tuple[ChangeFeed | None, list[Any]]:
    if (envelope := find_envelope(rows)) is not None:
        changes = [row for row in rows if is_change(value_at(row, envelope))]
        if feed := draft_change_feed(drafter, changes, envelope):
            return feed, changes
    return None, rows


def _by_field(drafter: Drafter, rows: list[Any], by: Path, fields: list[Drafted]) -> Drafted:
    """One of the fields, to which it is added if need be. It is text, whatever its values look like."""
    if not (found := next((one for one in fields if one.path == by), None)):
        fields.append(found := drafter.field(".".join(by), rows, by))
    found.keys = {"type": "string"} | ({"path": found.keys["path"]} if "path" in found.keys else {})
    found.doubts = []
    return found
