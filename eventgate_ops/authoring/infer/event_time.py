"""Proposes the field that says when an event happened."""

from typing import NamedTuple

from eventgate_ops.authoring.infer.fields import Drafted
from eventgate_ops.authoring.infer.words import own_words

_OF_THE_EVENT = {"event", "occurred", "happened", "timestamp", "ts"}
_OF_CREATION = {"created", "creation"}
_OF_ANOTHER_MOMENT = {
    *("birth", "birthday", "birthdate", "born", "dob", "nascimento", "since"),
    *("expires", "expiry", "expiration", "due", "until", "deadline", "next", "scheduled", "expected", "estimated"),
}


class EventTime(NamedTuple):
    field: Drafted
    doubt: str | None = None


class _Rank(NamedTuple):
    """The least is the likeliest."""

    depth: int
    is_date: bool
    vagueness: int


def propose_event_time(fields: list[Drafted]) -> EventTime | None:
    """A time that every record has. That of the record comes before those of the objects inside it."""
    times = [one for one in fields if one.keys["type"] in ("date", "timestamp") and None not in one.values and one.name]
    ranked = sorted((one for one in times if not _OF_ANOTHER_MOMENT.intersection(own_words(one.name))), key=_rank)
    if not ranked:
        return None
    best, *others = ranked
    rivals = ", ".join([one.name for one in others if _is_rival(_rank(one), _rank(best))][:5])
    return EventTime(best, f"cannot tell which time is the event's; it may also be {rivals}" if rivals else None)


def _rank(one: Drafted) -> _Rank:
    found = own_words(one.name)
    vagueness = (
        0 if found == ["time"] or _OF_THE_EVENT.intersection(found) else 1 if _OF_CREATION.intersection(found) else 2
    )
    return _Rank(len(one.path), one.keys["type"] == "date", vagueness)


def _is_rival(other: _Rank, best: _Rank) -> bool:
    if (other.depth, other.is_date) == (best.depth, best.is_date):
        return best.vagueness > 0 or other.vagueness == 0
    return other.vagueness < best.vagueness
