"""`rejections`, `evidence`, `report` and `verify`."""

import base64
import csv
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from eventgate import load_contract
from eventgate.formats.records import make_records
from eventgate.store import Selection
from eventgate_ops.inspection import pending
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.replay import replay
from tests.eventgate_ops.conftest import PEOPLE, applying, person
from tests.leaks import leaked
from tests.support import deliver, payment, window, write_lines


def test_rejections_are_grouped_filtered_and_paged(store, people, eventgate):
    deliver(store, {"old": person("A", amount="x")}, people, received_at=datetime.now(UTC) - timedelta(days=3))
    deliver(store, {"both": person("B", "no", amount="x"), "junk": b"?", "fine": person("C")}, people)
    found = eventgate("rejections", "--json").json
    assert (found["openRecords"], found["overdue"]) == (3, 1)
    assert [(g["reason"], g["owner"], g["records"], g["overdue"]) for g in found["groups"]] == [
        ("amount-format", "billing", 2, 1),
        ("email-format", "billing", 1, 0),
        ("payload-syntax", "crm", 1, 0),
    ]

    def ids(*filters):
        return [row["recordId"] for row in eventgate("rejections", *filters, "--json").json["records"]]

    assert ids("--owner", "billing", "--since", "1d") == ids("--event", "B") == ["both"]
    assert ids("--until", "1d") == ids("--run", found["records"][0]["runId"]) == ids("--limit", 1) == ["old"]
    assert ids("--reason", "payload-syntax", "--reason", "email-format") == ["both", "junk"]
    assert ids("--owner", "' OR TRUE --{audit}") == []
    assert [row["recordId"] for row in pending.page(store, Selection(search="O"), offset=1)] == ["both"]


def test_the_csv_export_is_safe_in_a_spreadsheet(store, people, eventgate, tmp_path):
    events = ["=1+1", "@x", " -2", "\tx", 'é,"\n']
    deliver(store, [person(event, amount="x") for event in events], people)
    assert eventgate("rejections", "--export", "out.csv", "--json").json["exportedRecords"] == 5
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["eventId"] for row in csv.DictReader(file)] == [f"'{e}" for e in events[:4]] + events[4:]


def test_evidence_gives_the_bytes_and_marks_the_differing_fields(store, eventgate):
    hostile = b"\x1b[2J\xff"
    deliver(store, {"a1": payment("A", "0.00"), "a2": payment("A", "0.00"), "x": hostile})
    deliver(store, {"a3": payment("A", "-0.00", "USD")})
    found = eventgate("evidence", "a3", "--json").json
    assert [(peer["recordId"], peer["state"]) for peer in found["peers"]] == [("a1", "accepted"), ("a2", "duplicate")]
    assert [(f["field"], f["values"]) for f in found["fields"] if f["differs"]] == [("currency", ["USD", "EUR", "EUR"])]
    assert base64.b64decode(eventgate("evidence", "x", "--json").json["payloadBase64"]) == hostile
    assert "\\x1b[2J\\xff" in eventgate("evidence", "x").out
    assert [entry["action"] for entry in eventgate("audit", "--json").json["entries"]] == ["view-evidence"] * 3
    assert eventgate("evidence", "a2").status == 0


def test_sensitive_values_are_shown_only_on_request_and_with_a_trace(store, people, eventgate, tmp_path):
    deliver(store, {"a1": person("A")}, people)
    records = {"a2": person("A", "ada @example.org", mail="ada@example.org"), "x": b"{ada@example.org"}
    deliver(store, records, people, attributes='{"to": "ada@example.org"}')
    shown = [eventgate("evidence", record, *flag) for record in ("a1", "a2", "x") for flag in ([], ["--json"])]
    shown.append(eventgate("rejections", "--export", "out.jsonl"))
    assert {outcome.status for outcome in shown} == {0}
    assert "example.org" not in "".join(outcome.out for outcome in shown) + (tmp_path / "out.jsonl").read_text()
    assert eventgate("audit", "--json").json["entries"] == []
    assert "{ada@example.org" in eventgate("evidence", "x", "--unmasked", "--actor", "support").out
    assert "support" in eventgate("audit").out


def test_the_report_says_what_is_known_and_can_be_repeated(store, people, eventgate, tmp_path):
    today = datetime.now(UTC).isoformat()
    deliver(store, {"a": person("A", country="<b>|*"), "b": person("B", at=today), "x": b"?"}, people)
    then = eventgate("report", "--json").json
    assert (then["neverArrived"], then["provisional"], then["approver"]) == (None, True, "finance-lead")
    assert [(line["sum"], line["provisional"]) for line in then["totals"]] == [("1.00", False), ("1.00", True)]
    note = eventgate("report", "--as-of", then["asOf"]).out
    assert "published is unknown" in note
    assert r"\<b\>\|\*" in note
    eventgate("discard", "--all", *applying())
    (tmp_path / "people.yaml").write_text(PEOPLE.replace("version: 1", "version: 2"))
    deliver(store, [person("C")], people)
    assert eventgate("report", "--as-of", then["asOf"]).out == note
    eventgate("report", "--expected", 9, "--output", "note.html")
    page = (tmp_path / "note.html").read_text()
    assert "Never arrived: 5." in page
    assert "&lt;b&gt;" in page


@pytest.mark.parametrize(
    ("damage", "codes"),
    [
        ("SELECT 1", set()),
        ("DELETE FROM rejections", {"rows-missing", "store-unbalanced", "resolution-without-verdict"}),
        ("DELETE FROM accepted", {"rows-missing", "store-unbalanced", "duplicate-of-withdrawn"}),
        ("DELETE FROM metrics", {"rows-uncounted", "run-record"}),
        ("UPDATE metrics SET received = 9", {"window-unbalanced", "run-record", "store-unbalanced"}),
        ("INSERT INTO accepted FROM accepted", {"rows-uncounted", "record-twice", "event-twice", "store-unbalanced"}),
        ("DELETE FROM audit", {"audit"}),
        ("DROP VIEW totals", {"schema"}),
    ],
)
def test_verify_names_each_gap(store, eventgate, tmp_path, damage, codes):
    eventgate("run", write_lines(tmp_path / "f.jsonl", [payment("A"), payment("A"), b"?", payment("B", "bad")]))
    eventgate("discard", "--event", "B", *applying())
    with duckdb.connect(store.address) as connection:
        connection.execute(damage)
    outcome = eventgate("verify", "--json")
    assert {gap["code"] for gap in outcome.json["gaps"]} == codes
    assert outcome.status == eventgate("verify").status == bool(codes)
    assert codes or eventgate("verify", "--since", "1h").status == 0


def test_a_dead_run_is_a_gap_and_makes_the_figures_provisional(store, eventgate):
    deliver(store, [payment("A")])
    run = {"run_id": "run-1", "kind": "gate", "attempt": 1, "started_at": datetime.now(UTC)}
    store.commit(store.catalog(), {"runs": [run | {"state": "dead-letter"}, run | {"state": "running"}]})
    assert [gap["code"] for gap in eventgate("verify", "--json").json["gaps"]] == ["run-failed"]
    report = eventgate("report", "--json").json
    assert (report["provisional"], report["failedRuns"]) == (True, [{"runId": "run-1", "state": "dead-letter"}])


def test_a_run_is_not_taken_for_what_its_name_suggests(store, eventgate):
    records = make_records(
        ["r1", "r2"], [payment("A"), payment("B", "bad")], received_at=datetime(2026, 1, 1, tzinfo=UTC)
    )
    window(store, load_contract("payments"), records, "replay-of-mondays-topic", datetime.now(UTC))
    corrections = {"r2": payment("B")}
    assert replay(store, None, corrections=corrections, approval=Approval("R", "why", "run-team"))["balanced"]
    assert eventgate("verify", "--json").json["gaps"] == []
    # Its records were received before its window began, and so before the range.
    assert eventgate("verify", "--since", "1h", "--json").json["gaps"] == []


def test_a_run_that_lost_its_record_is_still_verified_in_a_range(store, eventgate, tmp_path):
    eventgate("run", write_lines(tmp_path / "f.jsonl", [payment("A"), payment("A")]))
    with duckdb.connect(store.address) as connection:
        connection.execute("DELETE FROM runs; DELETE FROM duplicates")
    assert [gap["code"] for gap in eventgate("verify", "--since", "1h", "--json").json["gaps"]] == ["rows-missing"]


def test_a_value_that_is_used_as_a_key_is_masked(store, people, eventgate, tmp_path):
    keys = {"ann@private.example": True, "4929000011112222": {"bob@private.example": 1}, "nickname": "x"}
    deliver(store, {"kept": person("A", **keys), "held": person("B", amount="x", **keys)}, people)
    commands = [("evidence", "kept"), ("evidence", "held"), ("drift",), ("rejections", "--export", "held.jsonl")]
    shown = [eventgate(*command, "--json").out for command in commands] + [eventgate("evidence", "held").out]
    assert leaked({*keys, "bob@private.example"}, *shown, tmp_path / "held.jsonl") == {"nickname"}
    assert "ann@private.example" in eventgate("evidence", "held", "--unmasked", "--json").out
