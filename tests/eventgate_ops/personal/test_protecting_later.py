"""A store that began without protection."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from eventgate.store import open_store
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.personal.customers import PLAIN, PROTECTED, customer
from tests.leaks import leaked
from tests.support import deliver, states, write_lines

EARLY = {"early.valid@example.org", "4929000011112222", "early.unknown.key", "early.held@example.org"}
MIGRATE = ("migrate", "second.yaml", "--json")


@pytest.fixture(autouse=True)
def _second_version(_contracts_and_secret):
    Path("second.yaml").write_text(PROTECTED.replace("version: 1", "version: 2"))


def test_earlier_values_leave_the_view_are_counted_and_can_be_cleared(either_store, eventgate):
    first = customer("A", "early.valid@example.org", card="4929000011112222", note="early.unknown.key")
    write_lines(Path("first.jsonl"), [first, customer("B", "early.held@example.org", amount="x")])
    eventgate("run", "first.jsonl", "--contract", "plain.yaml")
    assert "eventgate migrate" in eventgate("run", "first.jsonl", "--contract", "second.yaml").err

    assert eventgate(*MIGRATE, *applying()).json["stayReadable"] == {
        "records": 2,
        "columns": ["card", "email"],
        "clearWith": "eventgate erase --unprotected",
    }

    deliver(either_store, {"late": customer("C")}, "second.yaml")
    emails = {row["id"]: row["email"] for row in either_store.database.rows("SELECT id, email FROM {events}")}
    assert emails["A"] is None and len(emails["C"]) == 64
    assert eventgate("run", "first.jsonl", "--json").json["alreadyLoaded"] == ["first.jsonl"]
    assert leaked(EARLY, either_store) == EARLY
    assert eventgate("erase", "--unprotected", *applying("DPO-1"), "--json").json["erasedRecords"] == 2
    assert not leaked(EARLY, either_store)
    assert either_store.database.rows("SELECT email FROM {events} WHERE id = 'C'") == [{"email": emails["C"]}]


def test_a_version_without_the_protection_can_neither_write_nor_be_restored(store, eventgate):
    deliver(store, [customer("A")], "plain.yaml")
    assert eventgate(*MIGRATE, *applying()).json["applied"]
    write_lines(Path("in.jsonl"), [customer("B")])
    Path("third.yaml").write_text(PROTECTED.replace("version: 1", "version: 3").replace("protect: hash", "column: e"))
    for command in (
        ("run", "in.jsonl", "--contract", "plain.yaml"),
        ("migrate", "--restore", *applying("R-1")),
        ("migrate", "third.yaml", *applying("R-2")),
    ):
        outcome = eventgate(*command)
        assert outcome.status == 2 and "neither write to this store nor be restored" in outcome.err
    assert len(states(store)) == 1


def test_a_resend_of_an_earlier_event_is_still_a_duplicate(store, eventgate):
    deliver(store, {"a": customer("A", card="1"), "b": customer("B")}, "plain.yaml")
    eventgate(*MIGRATE, *applying())
    deliver(store, {"again": customer("A", card="1"), "rival": customer("B", "bob@example.org")}, "second.yaml")
    assert (states(store)["again"], states(store)["rival"]) == ("duplicate", "rejected")


def test_protecting_the_identity_needs_a_new_store(store, eventgate):
    deliver(store, [customer("A")], "plain.yaml")
    text = Path("second.yaml").read_text()
    Path("second.yaml").write_text(text.replace("id: {type: string}", "id: {type: string, protect: hash}"))
    outcome = eventgate(*MIGRATE)
    assert outcome.status == 2 and "fields.id.protect" in outcome.err


def test_migrate_refuses_while_a_job_without_the_protection_runs(bigquery, eventgate):
    store = open_store(f"bq://{bigquery.dataset()}")
    deliver(store, [customer("A")], "plain.yaml")
    detail = json.dumps({"windowSeconds": 60, "memorySeconds": 3600, "contractVersion": 1})
    launch = {"run_id": "job-1", "kind": "dataflow", "state": "launched", "attempt": 1, "detail": detail}
    store.append({"runs": [launch | {"started_at": datetime.now(UTC)}]})
    found = eventgate(*MIGRATE, "--store", store.address, *applying()).json
    assert not found["applied"] and "job-1 may still be writing" in found["refusals"][0]


def test_a_resend_is_a_duplicate_after_the_plain_values_are_cleared(store, eventgate):
    deliver(store, {"a": customer("A", trace="1"), "b": customer("B", trace="2")}, "plain.yaml")
    eventgate(*MIGRATE, *applying())
    notes = eventgate("erase", "--unprotected", "--json", *applying("R-clear")).json["notes"]
    deliver(store, {"again": customer("A", trace="1"), "rival": customer("B", "bob@example.org")}, "second.yaml")
    assert (states(store)["again"], states(store)["rival"]) == ("duplicate", "rejected")
    assert any("can be found again by trying" in note for note in notes)


def test_a_dry_run_without_the_protection_is_refused_as_the_run_would_be(store, eventgate):
    deliver(store, {"a": customer("A")}, "second.yaml")
    write_lines(Path("in.jsonl"), [customer("A")])
    outcome = eventgate("run", "in.jsonl", "--contract", "plain.yaml", "--dry-run")
    assert outcome.status == 2 and "version 1 has no secret" in outcome.err


@pytest.mark.parametrize(
    "steps",
    [
        ["email: {column: hashed, path: user.mail, protect: hash, "],
        ["mail: {path: email, ", "mail: {column: hashed, path: user.mail, protect: hash, "],
    ],
    ids=["at-once", "by-way-of-another-name"],
)
def test_a_field_that_moves_as_it_is_protected_leaves_nothing_uncounted(store, eventgate, steps):
    deliver(store, [customer("A", "early.valid@example.org")], "plain.yaml")
    for version, declared in enumerate(steps, 2):
        text = PLAIN.replace("version: 1", f"version: {version}").replace("email: {", declared)
        Path("second.yaml").write_text("secret: env:EVENTGATE_SECRET" * ("protect" in declared) + text)
        found = eventgate(*MIGRATE, *applying(f"M-{version}")).json
    assert found["stayReadable"]["records"] == 1
    notes = eventgate("erase", "--unprotected", "--json", *applying()).json["notes"]
    assert any("cleared whole: email" in note for note in notes)
    assert not leaked(EARLY, store)
