"""Who did what, when and why."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypedDict

from eventgate.store.questions.parts import Questions

_ENTRIES = "SELECT * FROM {audit} WHERE %s ORDER BY recorded_at DESC, reference LIMIT %d OFFSET %d"
_EVERY = 1_000_000
PURGE = "purge"
"""The action that names the erasures whose files have been removed or rewritten."""


class AuditEntry(TypedDict):
    at: datetime
    action: str
    reference: str | None
    actor: str
    note: str | None
    detail: dict[str, Any]


class Audit(Questions):
    def entries(
        self,
        *,
        actions: Sequence[str] = (),
        reference: str | None = None,
        actor: str | None = None,
        since: datetime | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[AuditEntry]:
        """The latest first."""
        named = {f"action_{position}": action for position, action in enumerate(actions)}
        conditions = {
            f"action IN ({', '.join(f'@{name}' for name in named)})": actions,
            "reference = @reference": reference,
            "actor = @actor": actor,
            "recorded_at >= @since": since,
        }
        where = " AND ".join(condition for condition, given in conditions.items() if given) or "TRUE"
        params = named | {"reference": reference, "actor": actor, "since": since}
        return [
            AuditEntry(
                at=row["recorded_at"],
                action=row["action"],
                reference=row["reference"],
                actor=row["actor"],
                note=row["note"],
                detail=json.loads(row["detail"] or "{}"),
            )
            for row in self._database.rows(_ENTRIES % (where, limit, offset), params)
        ]

    def unpurged(self) -> list[AuditEntry]:
        """The erasures that cleared something, and that no purge has named."""
        entries = self.entries(actions=["erase", PURGE], limit=_EVERY)
        purged = {reference for one in entries if one["action"] == PURGE for reference in one["detail"]["erasures"]}
        erasures = (one for one in entries if one["action"] == "erase" and one["reference"] not in purged)
        return [one for one in erasures if one["detail"]["result"]["erasedRecords"]]

    def owed_purges(self) -> list[str]:
        """The references of those, but for the first release's, which did not record the purges that it made."""
        return sorted(str(one["reference"]) for one in self.unpurged() if one["detail"]["result"].get("needsPurge"))
