"""A contract keeps a column that is named like one of the settled tables' own."""

import json

from eventgate.loading import parse_contract
from eventgate.store import open_store
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.erase import erase
from eventgate_ops.settling.publish import publish
from eventgate_ops.settling.settle import settle
from tests.eventgate_ops.settling.sales import FIRST, TEXT, sale
from tests.eventgate_ops.settling.test_publish import received
from tests.support import deliver

TAKING = parse_contract(
    TEXT.replace("version: 1", "version: 2")
    + "  _Settled_at: {type: integer, required: false}\n"
    + "  _change: {type: string, required: false, sensitive: true}\n"
)
THEIRS = json.dumps(json.loads(sale("B")) | {"_Settled_at": 7, "_change": "withdrawn"}).encode()


def rows(store, table, columns):
    found = store.database.rows(f"SELECT _event_id, {columns} FROM {{{table}}}")
    return sorted(tuple(row.values()) for row in found)


def test_the_gates_columns_make_way_in_a_later_version(address):
    store = open_store(address)
    deliver(store, [sale("A")], FIRST)
    first = settle(store)["settledAt"]
    deliver(store, [THEIRS], TAKING)
    second = settle(store)["settledAt"]
    assert rows(store, "settled_events", "_Settled_at, _gate_settled_at") == [("A", None, first), ("B", 7, second)]
    assert rows(store, "changes", "_change, _gate_change") == [("A", None, "accepted"), ("B", "withdrawn", "accepted")]


def test_an_erasure_leaves_the_gates_column_of_an_earlier_layout(tmp_path):
    store = open_store(str(tmp_path / "s.duckdb"))
    deliver(store, [sale("A")], FIRST)
    settle(store)
    deliver(store, [THEIRS], TAKING)
    erase(store, "email", ["A@example.org"], approval=Approval("R", "why", "run-team"))
    assert rows(store, "changes", "email, _change") == [("A", None, "accepted")]


def test_a_subscriber_gets_the_gates_values_as_attributes(pubsub, tmp_path):
    topic, subscription = pubsub.channel()
    store = open_store(str(tmp_path / "s.duckdb"))
    deliver(store, [THEIRS], TAKING)
    settle(store)
    publish(store, topic)
    (message,) = received(subscription, 1)
    row = json.loads(message.data)
    assert (row["_Settled_at"], row["_change"]) == (7, "withdrawn")
    assert dict(message.attributes) == {"event_id": "B", "change": "accepted", "settled_at": row["_gate_settled_at"]}
