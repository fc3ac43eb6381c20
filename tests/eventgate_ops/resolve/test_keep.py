"""`discard --keep`."""

from datetime import UTC, datetime, timedelta

import pytest

from eventgate import load_contract
from eventgate.store import Selection, open_store
from eventgate_ops.inspection.evidence import evidence
from eventgate_ops.inspection.record_search import narrowed_to_id
from eventgate_ops.inspection.status import store_status
from eventgate_ops.inspection.verify import verify
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.erase import erase
from eventgate_ops.resolve.keep import keep
from eventgate_ops.settling.settle import settle
from tests.commit_hooks import crashing
from tests.eventgate_ops.conftest import applying, person
from tests.eventgate_ops.resolve.test_stories import as_dataflow
from tests.support import deliver, payment, states

APPROVED = Approval("INC-1", "why", "run-team")


def disputed(store):
    deliver(store, {"a1": payment("A"), "a2": payment("A")})
    others = {"b1": payment("A", "2.00"), "b2": payment("A", "2.00"), "c": payment("A", "3.00")}
    deliver(store, others | {"x": payment("A", "bad"), "y": b"?", "z": payment("Z")})


def test_one_commit_replaces_the_accepted_value_and_happens_once(either_store, eventgate):
    disputed(either_store)
    preview, head = eventgate("discard", "--keep", "b2", "--json").json, either_store.catalog().head
    assert preview["totals"] == [{"by": {"currency": "EUR"}, "events": 0, "sum": "1.00"}]
    amounts = {record: values["amount"] for record, values in preview["values"].items()}
    assert amounts == {"a1": "1.00", "a2": "1.00", "b1": "2.00", "b2": "2.00", "c": "3.00", "x": '"bad"'}
    command = ("discard", "--keep", "b2", "--expect", preview["digest"], *applying(), "--json")
    result = eventgate(*command).json
    keys = ("acceptedEvents", "duplicateRecords", "discardedRecords", "withdrawnEvents", "withdrawnDuplicates")
    assert [result[key] for key in (*keys, "balanced")] == [1, 1, 4, 1, 1, True]
    assert eventgate(*command).json == result | {"repeated": True}
    assert either_store.catalog().head == head + 1
    kept = {"b1": "duplicate", "b2": "accepted", "y": "rejected", "z": "accepted"}
    assert states(either_store) == kept | dict.fromkeys(("a1", "a2", "c", "x"), "discarded")
    assert either_store.database.rows("SELECT disputed, cents FROM {totals}") == [{"disputed": False, "cents": 300}]
    assert verify(either_store)["gaps"] == []


@pytest.mark.parametrize("record", ["a1", "a2"])
def test_keeping_the_accepted_value_discards_only_the_others(store, eventgate, record):
    disputed(store)
    with crashing(committed=False), pytest.raises(RuntimeError, match="crash"):
        keep(store, record, approval=APPROVED)
    assert "discarded" not in states(store).values()
    assert "Discarded records: 4" in eventgate("discard", "--keep", record, *applying()).out
    assert [states(store)[one] for one in ("a1", "a2", "b1")] == ["accepted", "duplicate", "discarded"]
    assert "another set" in eventgate("discard", "--record", record, *applying()).err
    assert verify(store)["gaps"] == []


def test_an_overlap_is_kept_in_a_settled_store(bigquery, people):
    store, contract, now = open_store(f"bq://{bigquery.dataset()}"), load_contract(people), datetime.now(UTC)
    catalog = store.setup(contract)
    store.commit(catalog, as_dataflow(contract, {"a1": person("A")}, now - timedelta(hours=3)))
    later = {"b1": person("A", amount="2.00"), "b2": person("A", amount="2.00")}
    store.append(as_dataflow(contract, later, now - timedelta(hours=1)))
    settle(store)
    assert narrowed_to_id(store, Selection(search="a"), store.settled.scope(store.catalog())).events == ("A",)
    preview = keep(store, "b1")
    assert (preview["values"]["b1"]["amount"], str(preview["totals"][0]["sum"])) == ("2.00", "1.00")
    assert keep(store, "b1", approval=APPROVED)["balanced"]
    assert states(store) == {"a1": "discarded", "b1": "accepted", "b2": "duplicate"}
    quick = store_status(store, exact=False)
    assert [quick[key] for key in ("acceptedEvents", "duplicateRecords", "discardedRecords")] == [1, 1, 1]


def test_an_accepted_null_array_differs_from_an_empty_one_on_bigquery(bigquery, tmp_path):
    store = open_store(f"bq://{bigquery.dataset()}")
    fields = "{id: {type: string}, tags: {type: array, items: {type: string}, required: false}}"
    (tmp_path / "c.yaml").write_text(f"{{name: c, version: 1, identity: id, fields: {fields}}}")
    for record, payload in (("a", b'{"id": "A"}'), ("b", b'{"id": "A", "tags": []}')):
        deliver(store, {record: payload}, str(tmp_path / "c.yaml"))
    assert [one["values"] for one in evidence(store, "b")["fields"] if one["differs"]] == [["[]", None]]


def test_what_cannot_be_kept_is_refused(store, people, eventgate):
    records = {"e": person("A", "gone@example.org"), "x": person("A", amount="bad"), "d": person("A", amount="2.00")}
    deliver(store, records | {"y": b"?", "z": person("Z")}, people)
    erase(store, "email", ["gone@example.org"], approval=APPROVED)
    eventgate("discard", "--record", "d", *applying("INC-2"))
    before = states(store)
    for arguments, message in (
        (["nobody"], "no record nobody"),
        (["x"], "is not valid"),
        (["y"], "has no event id"),
        (["z"], "nothing to settle"),
        (["e"], "was erased"),
        (["d"], "already discarded"),
        (["x", "--all"], "leave out either it or the filters"),
    ):
        outcome = eventgate("discard", "--keep", *arguments, *applying("INC-3"))
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert states(store) == before
