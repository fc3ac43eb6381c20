"""The result of a replay or a discard in words, for the commands and the console alike."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

CAUSES = {
    "never-resent": "No valid value has arrived since the invalid record.",
    "no-event-id": "It has no event id, so no resend can be tied to it.",
    "conflict": "Its event has several valid values. Keep one of them.",
    "left-of-conflict": "It is the value left of a conflict, and nobody resent it. Keep it if it is right.",
    "erased": "Its payload was erased, so it cannot be judged. Correct it or discard it.",
    "rejected-again": "It was rejected again.",
}
_LACKING = {"erased": "erased", "unreadable": "the payload cannot be read", "not-kept": "a copy of an accepted value"}


class RecordList(NamedTuple):
    kind: str
    title: str
    rows: list[dict[str, Any]]
    total: int


def record_lists(result: Mapping[str, Any]) -> Iterator[RecordList]:
    """Those that are not empty. A result from the audit of an earlier release has fewer."""
    remaining = len(result.get("remaining", ()))
    for kind, key, planned, done, total in (
        ("accepted", "accepted", "To accept", "Accepted", result.get("acceptedEvents")),
        ("discarded", "discarded", "To discard", "Discarded", result["discardedRecords"]),
        ("discarded", "records", "To discard", "Discarded", result["discardedRecords"]),
        ("duplicate", "duplicates", "To count as duplicates", "Counted as duplicates", result.get("duplicateRecords")),
        ("rejected", "stillOpen", "Still open", "Still open", result.get("quarantinedRecords")),
        ("remaining", "remaining", "What remains of these events", "", remaining),
    ):
        if rows := result.get(key):
            yield RecordList(kind, done if result["applied"] else planned, rows, total or 0)


def lacking_text(result: Mapping[str, Any], record_id: str) -> str:
    """Why a preview has no values of this record. Empty if it has."""
    return _LACKING.get(result["withoutValues"].get(record_id), "")


def remains_text(states: Mapping[str, int] | None) -> str:
    """What a discard leaves of a record's event."""
    if states is None:
        return "it has no event"
    parts = ["its accepted value"] if states.get("accepted") else []
    if held := states.get("rejected"):
        parts.append(f"{held:,} open record{'s' * (held > 1)}")
    return " and ".join(parts) or "nothing: the event will be missing"


def signed(number: int | Decimal | str | None) -> str:
    """A change in the totals. A masked one is text."""
    return (
        format(number, "+,f" if isinstance(number, Decimal) else "+,")
        if isinstance(number, int | Decimal)
        else number or ""
    )


def group_text(line: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {'null' if value is None else value}" for name, value in line["by"].items()) or "all"
