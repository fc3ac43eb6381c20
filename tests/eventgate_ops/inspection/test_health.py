"""`health`, and the other answers that a scheduler acts on."""

import base64
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from eventgate import InvalidInput, load_contract
from eventgate.judging.counts import Counts
from eventgate.loading import parse_contract
from eventgate.store import open_store
from eventgate.store.run_records import Run, Transition
from eventgate_ops.settling.settle import settle
from tests import feeds
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.console.conftest import signed_in
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.support import deliver, payment, write_lines

PAYMENTS = load_contract("payments").text
EXPECT = "expect: {fresh_within: 15m, min_records: 4, max_rejected: 25%, per: 1h}\nresolve_within: 1d\n"
EXPECTING = parse_contract(PAYMENTS + EXPECT)


def ago(**length):
    return datetime.now(UTC) - timedelta(**length)


def codes(outcome):
    found = [problem["code"] for problem in outcome.json["problems"]]
    assert outcome.status == bool(found)
    return found


def test_a_feed_thins_goes_silent_and_leaves_rejections_open(either_store, eventgate):
    def after(**length):
        return codes(eventgate("health", "--json", "--at", (datetime.now(UTC) + timedelta(**length)).isoformat()))

    either_store.setup(EXPECTING)
    assert codes(eventgate("health", "--json")) == ["stale", "low-volume"]
    deliver(either_store, [payment("A"), payment("A")], EXPECTING, received_at=ago(minutes=55))
    deliver(either_store, {"b": payment("B"), "c": payment("C", "x")}, EXPECTING, received_at=(last := ago(minutes=1)))
    assert codes(eventgate("health", "--json")) == []
    assert datetime.fromisoformat(eventgate("status", "--json").json["lastReceivedAt"]) == last
    assert after(minutes=10) == ["low-volume", "rejected-share"]
    assert after(days=2) == ["stale", "low-volume", "overdue"]
    assert after(minutes=-30) == ["stale", "low-volume"]
    settle(either_store)
    assert after(days=2) == ["stale", "low-volume", "overdue"]
    assert eventgate("discard", "--all", *applying()).status == 0
    assert after(days=2) == ["stale", "low-volume"]


def test_old_messages_redeliveries_and_replays_are_no_traffic(either_store, eventgate):
    held = {"good": payment("A"), "bad": payment("A", "x")}
    deliver(either_store, held, EXPECTING, received_at=(then := ago(days=30)))
    assert datetime.fromisoformat(eventgate("health", "--json").json["lastReceivedAt"]) == then
    time = ago(minutes=1)
    for _ in range(2):
        deliver(
            either_store,
            {f"{key}2": one.replace(b'"A"', b'"B"') for key, one in held.items()},
            EXPECTING,
            received_at=time,
        )
    assert eventgate("replay", "--all", "--superseded", *applying()).status == 0
    found = eventgate("health", "--json").json
    assert (found["receivedRecords"], found["rejectedRecords"]) == (2, 2)


def test_a_time_in_the_future_hides_no_silence(either_store, eventgate):
    deliver(either_store, [payment("A")], EXPECTING, received_at=(then := ago(days=2)))
    deliver(either_store, [payment("B")], EXPECTING, received_at=ago(days=-30))
    outcome = eventgate("health", "--json")
    assert codes(outcome) == ["stale", "low-volume"] and datetime.fromisoformat(outcome.json["lastReceivedAt"]) == then


def test_what_needs_a_person_needs_no_expect(either_store, eventgate):
    deliver(either_store, [payment("A")])
    assert "has no `expect`" in eventgate("health").out and codes(eventgate("health", "--json")) == []
    failed, now = Run("run-1", "gate", {}), datetime.now(UTC)
    lost = Counts(received=3, accepted=3, write_failures=1).metrics_row("job-1", now, now)
    either_store.append({"metrics": [lost], "runs": [failed.row(Transition("dead-letter", 1, now, "no disk"))]})
    assert codes(eventgate("health", "--json")) == ["unbalanced", "write-failures", "run-failed"]
    assert codes(eventgate("health", "--json", "--at", (now - timedelta(microseconds=1)).isoformat())) == []
    page = signed_in(either_store).get("/").text
    assert all(f'id="{code}"' in page for code in ("unbalanced", "write-failures", "run-failed"))
    assert eventgate("runs", "cancel", "run-1").status == 0
    assert "run-failed" not in eventgate("health").out


def test_a_running_jobs_open_window_is_no_problem(bigquery, eventgate):
    store, now = open_store(f"bq://{bigquery.dataset()}"), datetime.now(UTC)
    deliver(store, [payment("A")])
    detail = json.dumps({"memorySeconds": 3600, "windowSeconds": 60})
    launch = {"run_id": "job-1", "kind": "dataflow", "state": "launched", "attempt": 1, "started_at": now}
    uncounted = {"record_id": "open", "event_id": "A", "received_at": now, "run_id": "job-1"}
    store.append({"runs": [launch | {"detail": detail}], "duplicates": [uncounted]})
    assert codes(eventgate("health", "--store", store.address, "--json")) == []
    store.append({"metrics": [Counts(received=5, duplicates=1).metrics_row("job-1", now, now)]})
    assert codes(eventgate("health", "--store", store.address, "--json")) == ["unbalanced"]


def test_it_needs_no_secret_and_shows_no_value(store, eventgate, monkeypatch):
    monkeypatch.setenv("EVENTGATE_SECRET", SECRET)
    Path("c.yaml").write_text(PROTECTED + EXPECT + "owner: '<b>crm'\n")
    deliver(store, [customer("secret-id", amount="x")], "c.yaml", received_at=ago(days=2))
    monkeypatch.delenv("EVENTGATE_SECRET")
    outcome, page = eventgate("health", "--contract", "c.yaml", "--json"), signed_in(store).get("/").text
    assert codes(outcome) == ["stale", "low-volume", "overdue"] and "They are for &lt;b&gt;crm" in page
    assert not any(value in outcome.out + page for value in ("secret-id", "ada@"))


def test_another_contract_gives_the_expectations(store, eventgate):
    deliver(store, [feeds.paid("e1"), feeds.signup("e2")], feeds.SHOP)
    Path("c.yaml").write_text(feeds.SHOP.read_text() + "expect: {min_records: 3, per: 999999d}\n")
    assert load_contract("c.yaml").hash == load_contract(feeds.SHOP).hash
    assert codes(eventgate("health", "--contract", "c.yaml", "--json")) == ["low-volume"]
    assert "serves shop_events" in eventgate("health", "--contract", "payments").err
    assert eventgate("setup", "--contract", "c.yaml").status == 0
    assert codes(eventgate("health", "--json")) == ["low-volume"]


@pytest.mark.parametrize(
    "keys", ["fresh_within: soon", "per: 0s", "max_rejected: lots", "max_rejected: -1", "min_records: -1", "fresh: 1h"]
)
def test_a_mistake_in_expect_is_named(keys):
    with pytest.raises(InvalidInput, match=f"expect.{keys.partition(':')[0]}: "):
        parse_contract(f"{PAYMENTS}expect: {{{keys}}}")


def test_min_records_gives_a_retry_the_same_answer(store, eventgate):
    log = write_lines(Path("log.jsonl"), [])
    assert [eventgate("run", log, "--min-records", fewest).status for fewest in (1, 1, 0)] == [1, 1, 0]
    write_lines(log, [payment("A"), payment("B")])
    assert [eventgate("run", log, "--min-records", fewest).status for fewest in (3, 3, 2)] == [1, 1, 0]
    write_lines(log, [payment("A"), payment("B"), payment("C")])
    assert [eventgate("run", log, "--min-records", 3).status for _ in range(2)] == [0, 0]
    outcome = eventgate("run", log, "--min-records", 4, "--json")
    assert outcome.json["limitExceeded"] and "3 records are fewer" in outcome.err


def test_report_check_fails_while_records_are_missing_or_pending(store, eventgate):
    deliver(store, [payment("A"), payment("B", "x")])
    pending = eventgate("report", "--check", "--output", "note.md")
    assert (pending.status, pending.err) == (1, "Records that are pending: 1.\n") and Path("note.md").exists()
    assert eventgate("report").status == 0
    eventgate("discard", "--all", *applying())
    assert [eventgate("report", "--check", "--expected", count).status for count in (2, 3)] == [0, 1]
    store.append({"runs": [Run("run-1", "gate", {}).row(Transition("dead-letter", 1, datetime.now(UTC), "no disk"))]})
    failed = eventgate("report", "--check")
    assert (failed.status, failed.err) == (1, "Runs that failed and stored nothing: 1.\n")


ORDERS = """
name: orders
version: 1
identity: [id]
fields: {id: {type: string}, placed: {type: timestamp}}
rules:
  - {name: early, reject_if: 'placed > TIMESTAMP_ADD(_received_at, INTERVAL 5 MINUTE)'}
  - {name: late, reject_if: 'TIMESTAMP_DIFF(_received_at, placed, DAY) > 7'}
examples:
  - {record: {id: a, placed: '2020-01-02T00:00Z'}, received_at: '2020-01-01', expect: rejected, reasons: [early]}
"""


def test_a_rule_reads_the_time_received_and_a_replay_keeps_it(store, eventgate):
    Path("c.yaml").write_text(ORDERS)
    orders = [json.dumps({"id": day, "placed": f"2020-01-{day}T00:00Z"}).encode() for day in ("01", "10", "11")]
    messages = (
        {"messageId": str(number), "publishTime": "2020-01-10T00:00:00Z", "data": base64.b64encode(order).decode()}
        for number, order in enumerate(orders)
    )
    file = write_lines(Path("m.jsonl"), [json.dumps(message).encode() for message in messages])
    ran = eventgate("run", file, "--contract", "c.yaml", "--envelope", "pubsub", "--json").json
    assert ran["reasons"] == {"early": 1, "late": 1}
    eventgate("replay", "--all", *applying())
    assert eventgate("status", "--json").json["reasons"] == ran["reasons"]
    assert eventgate("contract", "test", "c.yaml").status == 0
    assert "_r.`_received_at`" in eventgate("contract", "sql", "c.yaml").out
    side = write_lines(Path("side.jsonl"), orders)
    assert eventgate("reconcile", side, side, "--contract", "c.yaml", "--checkpoint", "x").status == 0


def test_a_field_of_that_name_keeps_it(store):
    contract = parse_contract("""
name: t
version: 1
identity: [id]
fields: {id: {type: string}, _received_at: {type: integer, column: theirs}}
rules:
  - {name: theirs, reject_if: _received_at = 1}
  - {name: ours, reject_if: "_gate_received_at > '2020-01-01'"}
""")
    assert deliver(store, [b'{"id": "a", "_received_at": 1}'], contract).reasons == {"theirs": 1, "ours": 1}
