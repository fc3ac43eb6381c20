"""Finds records by what a person has of an id."""

from contextlib import suppress
from dataclasses import replace

from eventgate.store import Scope, Selection, Store
from eventgate.store.questions.rejections import Named
from eventgate.support.errors import InvalidInput
from eventgate_ops.inspection.stored_ids import stored_ids

MOST_FOUND = 50


class UnknownRecord(InvalidInput):
    def __init__(self, record_id: str) -> None:
        super().__init__(f"the store has no record {record_id}; `eventgate rejections` lists the open ones")
        self.record_id = record_id


def narrowed_to_id(store: Store, selection: Selection, settled: Scope | None) -> Selection:
    """A search that is a whole id selects that record or event alone, even if it has no open record."""
    if not selection.search or selection.records or selection.events:
        return selection
    text = _as_stored(store, selection.search, settled)
    selection = replace(selection, search=text)
    found = _closest(store.rejections.named(text, whole=True, limit=MOST_FOUND, settled=settled), text)
    if events := {one.event_id for one in found if one.event_id and one.event_id.lower() == text.lower()}:
        return replace(selection, events=tuple(sorted(events)))
    return replace(selection, records=tuple(one.record_id for one in found))


def look_up(store: Store, text: str) -> list[Named]:
    """The records, in any state, with this record id or event id; failing that, those with it in their ids."""
    text = text and _as_stored(store, text, None)
    found = store.rejections.named(text, whole=False, limit=MOST_FOUND) if text else []
    if not found:
        raise UnknownRecord(text)
    return _closest(found, text)


def _as_stored(store: Store, text: str, settled: Scope | None) -> str:
    """The id of the event whose hashed identity this spells, or else the text, which may be a part of anything."""
    with suppress(InvalidInput):
        for stored in stored_ids(store.existing(), text):
            if stored != text and store.rejections.named(stored, whole=True, limit=1, settled=settled):
                return stored
    return text


def _closest(found: list[Named], text: str) -> list[Named]:
    same = [one for one in found if text in (one.record_id, one.event_id)]
    but_for_case = [one for one in found if text.lower() in (one.record_id.lower(), (one.event_id or "").lower())]
    return same or but_for_case or found
