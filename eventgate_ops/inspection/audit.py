"""Entries of the audit in a few words, and the entry that viewing a payload leaves."""

import json
from typing import Any

from eventgate.store import Store
from eventgate.store.questions.audit import PURGE, AuditEntry
from eventgate.support.errors import InvalidInput

_COUNTS = {
    "acceptedEvents": "accepted",
    "duplicateRecords": "duplicates",
    "discardedRecords": "discarded",
    "quarantinedRecords": "still open",
    "erasedRecords": "cleared",
}


def counts_text(result: dict[str, Any]) -> str:
    return ", ".join(f"{result[key]:,} {label}" for key, label in _COUNTS.items() if result.get(key)) or "nothing"


def outcome_text(entry: AuditEntry) -> str:
    """What an entry did, in a few words."""
    detail = entry["detail"]
    if isinstance(result := detail.get("result"), dict):
        return counts_text(result)
    if entry["action"] == PURGE:
        return f"after {', '.join(detail['erasures'])}"[:100]
    if peers := detail.get("peers"):
        return f"recordId {detail['recordId']}, with the values of {', '.join(peers)}"
    return ", ".join(f"{key} {value}" for key, value in detail.items() if isinstance(value, str | int))[:100]


def record_view(store: Store, action: str, actor: str, detail: dict[str, Any]) -> None:
    """Call this before showing unmasked payloads, so that none is seen without a trace."""
    if not actor.strip():
        raise InvalidInput("viewing a payload is audited; give your name with --actor")
    store.record_view(action, actor, json.dumps(detail))
