"""The rows of `changes` that a topic has yet to be sent."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from eventgate.contract.names import own_among
from eventgate.store.database import Query
from eventgate.store.questions.parts import Questions
from eventgate.store.questions.settled_layout import is_interrupted
from eventgate.support.errors import RunFailed

NOTHING_SENT = datetime.fromtimestamp(0, UTC)
_NEW_LAYOUT = "`changes` is being written in a new layout; publish again once `eventgate settle` has ended"


class Feed(Questions):
    def place(self, topic: str) -> datetime | None:
        """The last settling that was sent whole. None for a topic that the store does not know."""
        sql = "SELECT MAX(sent_through) AS place FROM {publications} WHERE topic = @topic"
        return self._database.count(sql, {"topic": topic})

    def place_row(self, topic: str, place: datetime) -> dict[str, Any]:
        """Raises RunFailed if `changes` may have been incomplete, since a place never moves back."""
        if is_interrupted(self._database):
            raise RunFailed(_NEW_LAYOUT)
        return {"publications": [{"topic": topic, "sent_through": place}]}

    def settlings_after(self, place: datetime) -> list[datetime]:
        """Those that have changes, oldest first."""
        stamp = self._stamp()
        sql = f"SELECT DISTINCT {stamp} FROM {{changes}} WHERE {stamp} > {self._database.syntax.time(place)}"
        return sorted(row[stamp] for row in self._database.rows(sql))

    def changes(self, settled_at: datetime) -> Iterator[pa.Table]:
        sql = f"SELECT * FROM {{changes}} WHERE {self._stamp()} = {self._database.syntax.time(settled_at)}"
        return self._database.batches(sql, long_rows=True)

    def forgetting(self, topic: str) -> Query:
        return Query("DELETE FROM {publications} WHERE topic = @topic", {"topic": topic})

    def _stamp(self) -> str:
        """Of the table as it is, which follows a migration only at the next settling."""
        if not (columns := self._database.columns("changes")):
            raise RunFailed(_NEW_LAYOUT)
        return own_among(columns, "_settled_at")
