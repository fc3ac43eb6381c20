"""Sends the rows of `changes` to a topic, each at least once."""

import hashlib
import json
from typing import Any

from eventgate.cloud import pubsub
from eventgate.contract.names import own_among
from eventgate.store import Store
from eventgate.store.questions.feed import NOTHING_SENT
from eventgate.support.errors import InvalidInput
from eventgate.support.scratch import scratch_folder
from eventgate.support.staging import read_all, stage
from eventgate_ops.render.text import json_value

_ATTRIBUTE_BYTES, _MESSAGE_BYTES = 1024, 9_900_000
_ROWS_AT_ONCE = 1000


def publish(store: Store, topic: str) -> dict[str, Any]:
    """The place moves on once Pub/Sub has all of a settling, so after a kill that one is sent again."""
    _refuse_unsettled(store, topic)
    sent, place = 0, store.feed.place(topic)
    if place is None:  # first, so that `settle` keeps what has not been sent
        store.append(store.feed.place_row(topic, place := NOTHING_SENT))
    for settled_at in store.feed.settlings_after(place):
        with scratch_folder() as folder:
            # Staged, so that a slow topic does not keep a DuckDB store's writers waiting.
            files = [stage(folder, "changes", [piece]) for piece in store.feed.changes(settled_at)]
            for batch in read_all(files):
                stamp, change = (own_among(batch.schema.names, name) for name in ("_settled_at", "_change"))
                slices = (batch.slice(start, _ROWS_AT_ONCE) for start in range(0, len(batch), _ROWS_AT_ONCE))
                pubsub.publish(topic, (_message(row, stamp, change) for rows in slices for row in rows.to_pylist()))
                sent += len(batch)
        store.append(store.feed.place_row(topic, place := settled_at))
    return {"topic": topic, "sentChanges": sent, "sentThrough": None if place == NOTHING_SENT else place}


def forget(store: Store, topic: str) -> None:
    """`settle` then no longer keeps changes for it."""
    _refuse_unsettled(store, topic)
    if store.feed.place(topic) is None:
        raise InvalidInput(f"nothing has been published from this store to {topic}; check --topic")
    store.transact(lambda catalog: store.commit(catalog, {}, statements=[store.feed.forgetting(topic)]))


def _refuse_unsettled(store: Store, topic: str) -> None:
    pubsub.full_name(topic, "topics")
    if not store.existing().settled:
        raise InvalidInput(f"{store.address} has no changes to publish; run `eventgate settle` first")


def _message(row: dict[str, Any], stamp: str, change: str) -> tuple[bytes, dict[str, str]]:
    """`stamp` and `change` name the row's `_settled_at` and `_change`."""
    event_id = row["_event_id"]
    if len(event_id.encode()) > _ATTRIBUTE_BYTES:
        event_id = f"sha256:{hashlib.sha256(event_id.encode()).hexdigest()}"
    row[stamp] = f"{row[stamp]:%Y-%m-%dT%H:%M:%S.%f}Z"  # of one width, so that it sorts as text
    attributes = {"event_id": event_id, "change": row[change], "settled_at": row[stamp]}
    if len(data := _json(row)) > _MESSAGE_BYTES:  # it would hold up all later changes
        data = _json({stamp: row[stamp], change: row[change], "_event_id": event_id, "_too_large": True})
    return data, attributes


def _json(row: dict[str, Any]) -> bytes:
    return json.dumps(row, default=json_value, ensure_ascii=False, separators=(",", ":")).encode()
