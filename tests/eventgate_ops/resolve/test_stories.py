"""Whole nights, on both stores. The emulator is slow, so each story covers several commands."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa

from eventgate import load_contract
from eventgate.checking.checks import check
from eventgate.formats.records import make_records
from eventgate.judging.rows import rows_of, stamped, verdict_tables
from eventgate.judging.verdicts import judge
from eventgate.store import Selection, open_store
from eventgate.store.overflow import OverflowFolder
from eventgate_ops.inspection.evidence import evidence
from eventgate_ops.inspection.verify import verify
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.discard import discard
from eventgate_ops.resolve.erase import erase
from eventgate_ops.resolve.replay import replay
from tests.eventgate_ops.conftest import applying, person
from tests.support import deliver, payment, states


def test_the_drill_of_a_feed_that_was_forty_percent_garbage(either_store, eventgate):
    right = {f"e{n}": payment(f"e{n}", f"{n}.50") for n in range(200)}
    broken = [event for n, event in enumerate(right) if n % 5 < 2]
    deliver(either_store, {e: payment(e, "garbage") if e in broken else right[e] for e in right})
    deliver(either_store, [right[event] for event in broken[10:]])

    result = eventgate("replay", "--superseded", *applying(), "--json").json

    assert [result[key] for key in ("acceptedEvents", "discardedRecords", "balanced")] == [70, 70, True]
    assert {row["recordId"]: row["why"] for row in result["stillOpen"]} == dict.fromkeys(broken[:10], "never-resent")
    cents = {f"e{n}": n * 100 + 50 for n in range(200) if f"e{n}" not in broken[:10]}
    assert {row["eventId"]: row["cents"] for row in either_store.database.rows("SELECT * FROM {events}")} == cents
    assert either_store.database.rows("SELECT currency, disputed, events, cents FROM {totals}") == [
        {"currency": "EUR", "disputed": False, "events": 190, "cents": sum(cents.values())}
    ]
    pending = eventgate("rejections", "--reason", "amount-format", "--since", "1h", "--json").json
    assert sorted(row["recordId"] for row in pending["records"]) == sorted(broken[:10])
    report = eventgate("report", "--expected", 275, "--json").json
    assert [report[key] for key in ("quarantinedRecords", "neverArrived", "provisional")] == [10, 5, False]
    assert eventgate("verify", "--json").json == {"ok": True, "gaps": []}


def test_a_correction_is_exported_replayed_and_erased(either_store, people, eventgate, tmp_path):
    records = {"a": person("A"), "b": person("B", amount="x"), "c": b"\xff ada@example.org", "d": person("D", "d@d")}
    deliver(either_store, records, people)
    eventgate("rejections", "--owner", "billing", "--export", "fix.jsonl", "--unmasked")
    (tmp_path / "fix.jsonl").write_text((tmp_path / "fix.jsonl").read_text().replace('"x"', '"2.00"'))
    assert eventgate("replay", "--corrections", "fix.jsonl", *applying(), "--json").json["acceptedEvents"] == 1

    result = erase(either_store, "email", ["ada@example.org"], approval=Approval("DPO-1", "asked", "run-team"))

    assert (result["records"], result["balanced"]) == (["a", "b", "c"], True)
    emails = either_store.database.rows("SELECT email FROM {events} ORDER BY id")
    assert [row["email"] for row in emails] == [None, None, "d@d"]
    everything = [
        either_store.database.rows(f"SELECT * FROM {{{name}}}") for name in ("rejections", "resolutions", "audit")
    ]
    assert "ada@" not in repr(everything)


def as_dataflow(contract, payloads, judged_at, twice=False, uri=None):
    """The rows of a job that remembers nothing."""
    records = make_records(list(payloads), list(payloads.values()), source="subscription")
    judged = rows_of(contract, judge(contract, check(contract, records)), "job-1")
    judged.counts.received = len(payloads)
    tables = verdict_tables(contract)
    rows = {name: stamped(tables[name], one, judged_at) for name, one in judged.rows.items()}
    if uri:
        moved = [row | {"payload": None, "payload_uri": uri} for row in rows["rejections"].to_pylist()]
        rows["rejections"] = rows["rejections"].from_pylist(moved, rows["rejections"].schema)
    rows = {name: one.take(list(range(len(one))) * 2) if twice and len(one) else one for name, one in rows.items()}
    return rows | {"metrics": [judged.counts.metrics_row("job-1", judged_at, datetime.now(UTC))]}


def test_what_a_forgetful_dataflow_job_wrote_is_settled(bigquery, people, tmp_path):
    store, contract, now = open_store(f"bq://{bigquery.dataset()}"), load_contract(people), datetime.now(UTC)
    large = person("L", "large@example.org", amount="x")
    uri = OverflowFolder(str(tmp_path)).keep_payload(large)
    detail = json.dumps({"memorySeconds": 3600, "windowSeconds": 60, "evidenceDir": str(tmp_path)})
    launch = {"run_id": "job-1", "kind": "dataflow", "state": "launched", "detail": detail}
    first = as_dataflow(contract, {"a1": person("A"), "a2": person("A"), "l": large}, now - timedelta(hours=3), uri=uri)
    catalog = store.catalog()
    store.commit(catalog, first | {"runs": [launch]}, after=catalog.admit(contract))
    second = as_dataflow(contract, {"a3": person("A", "new@example.org")}, now, twice=True)
    store.commit(store.catalog(), second)

    found = evidence(store, "a3")
    assert (found["reasons"], found["payloadState"]) == (["event-conflict"], "never-kept")
    assert [field["field"] for field in found["fields"] if field["differs"]] == ["email"]

    withdrawn = discard(store, Selection(records=("a1",)), approval=Approval("R1", "wrong", "run-team"))
    assert withdrawn["dataflowUnawareUntil"] > now + timedelta(hours=1)
    assert states(store) == {"a1": "discarded", "a2": "discarded", "a3": "rejected", "l": "rejected"}

    replayed = replay(store, Selection(), approval=Approval("R2", "right", "run-team"))
    assert (replayed["acceptedEvents"], replayed["reasons"], replayed["balanced"]) == (1, {"amount-format": 1}, True)
    assert store.database.rows("SELECT email FROM {events}") == [{"email": "new@example.org"}]

    erased = erase(store, "email", ["large@example.org", "new@example.org"], approval=Approval("R3", "asked", "dpo"))
    assert (erased["records"], [row["recordId"] for row in erased["notCleared"]]) == (["l"], ["a3"])
    assert not Path(uri).exists()
    assert verify(store)["gaps"] == []

    # As if the job had streamed the rows of a3 only after the erasure was worked out.
    catalog = store.catalog()
    store.commit(
        catalog, {}, statements=store.erasure.clearing(catalog, pa.array(["a1", "a3"]), lambda one: one.sensitive)
    )
    assert store.database.rows("SELECT DISTINCT _record_id FROM {accepted} WHERE email IS NOT NULL") == [
        {"_record_id": "a3"}
    ]
