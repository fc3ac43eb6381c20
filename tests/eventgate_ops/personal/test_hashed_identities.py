"""Commands that name an event take the plain value of a hashed identity."""

import json
from pathlib import Path

import pytest

from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.console import conftest as console
from tests.eventgate_ops.personal.customers import PROTECTED, customer
from tests.leaks import leaked
from tests.support import deliver, states, write_lines


def held_by(store, identity):
    Path("by.yaml").write_text(PROTECTED.replace("identity: [id]", f"identity: {identity}"))
    deliver(store, {name: customer("É", f"{name}@example.org", amount="x") for name in ("ada", "bob")}, "by.yaml")


def listed(eventgate, event):
    return [one["recordId"] for one in eventgate("rejections", "--event", event, "--json").json["records"]]


@pytest.mark.parametrize(
    ("identity", "event"), [("[email]", "Ada@example.org"), ("[id, email]", '["É", "Ada@example.org"]')]
)
def test_an_event_is_named_by_its_plain_value_or_without_the_secret_by_its_hash(
    store, eventgate, monkeypatch, identity, event
):
    held_by(store, identity)
    assert listed(eventgate, event) == ["ada"]
    assert eventgate("replay", "--event", event, "--json").json["selectedRecords"] == 1
    eventgate("discard", "--event", event, *applying())
    assert states(store) == {"ada": "discarded", "bob": "rejected"}
    assert not leaked({"Ada@example.org", "ada@example.org"}, store)

    monkeypatch.delenv("EVENTGATE_SECRET")
    (row,) = store.database.rows("SELECT event_id FROM {rejections} WHERE record_id = 'bob'")
    assert listed(eventgate, row["event_id"]) == ["bob"]
    outcome = eventgate("rejections", "--event", event)
    assert outcome.status == 2 and "EVENTGATE_SECRET" in outcome.err


@pytest.mark.parametrize(
    ("event", "mistake"), [("ada@example.org", '["id", "email"]'), (json.dumps(["É", "ada"]), "no valid email")]
)
def test_an_event_id_that_no_record_could_have_is_explained(store, eventgate, event, mistake):
    held_by(store, "[id, email]")
    outcome = eventgate("rejections", "--event", event)
    assert outcome.status == 2 and mistake in outcome.err


def test_the_console_finds_an_event_by_its_plain_value(store):
    held_by(store, "[email]")
    client = console.signed_in(store)
    assert console.listed(client.get("/rejections?search=Ada@example.org")) == ["ada"]
    assert client.get("/record?id=bob@example.org").location == "/record?id=bob"
    assert console.listed(client.get("/rejections?search=bo")) == ["bob"]
    console.apply(client, client.get("/discard?search=Ada@example.org"))
    assert states(store) == {"ada": "discarded", "bob": "rejected"}


def test_erase_says_that_the_hash_stays(store, eventgate):
    held_by(store, "[email]")
    Path("request.txt").write_text("ada@example.org")
    notes = eventgate("erase", "--field", "email", "--values", "request.txt", "--json").json["notes"]
    assert notes[0] == "email stays in the event ids, as its hash."


def test_an_event_whose_identity_was_erased_is_reconciled_by_its_id(store, eventgate):
    Path("by.yaml").write_text(PROTECTED.replace("identity: [id]", "identity: [id, email]"))
    write_lines(Path("in.jsonl"), [customer("A"), customer("B", "bob@example.org")])
    eventgate("run", "in.jsonl", "--contract", "by.yaml")
    Path("request.txt").write_text("ada@example.org")
    eventgate("erase", "--field", "email", "--values", "request.txt", *applying())
    outcome = eventgate("reconcile", "in.jsonl", store.address, "--checkpoint", "now")
    assert outcome.status == 0 and "Equal: 2." in outcome.out
