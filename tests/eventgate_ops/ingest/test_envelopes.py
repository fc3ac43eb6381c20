"""`run --envelope pubsub`."""

import base64
import json
from datetime import UTC, datetime

import pytest

from eventgate import load_contract
from eventgate.batch import redeliveries
from eventgate.batch.commit import commit_run
from eventgate.batch.job import FileRun
from eventgate.batch.judged_run import judge_directly
from eventgate.formats.files import plan_file
from eventgate.store import open_store
from tests.shipments import WRITERS, contract_file, envelope, shipment
from tests.support import deliver, payment, states, write_lines

PUBLISHED = datetime(2026, 3, 2, 9, 0, 0, 123000, UTC)
COUNTS = ("inputRecords", "acceptedEvents", "duplicateRecords", "quarantinedRecords", "redeliveredRecords")


def run(eventgate, path, *flags):
    return eventgate("run", path, "--envelope", "pubsub", "--json", *flags)


def counts(found):
    return [found[key] for key in COUNTS]


def test_three_formats_give_the_same_rows(eventgate, tmp_path):
    stored = []
    for name, write in WRITERS.items():
        path = write_lines(tmp_path / f"{name}.jsonl", [envelope(n, write(shipment(n % 9))) for n in range(10)])
        found = run(eventgate, path, "--contract", contract_file(tmp_path, name), "--store", f"{name}.duckdb").json
        assert counts(found) == [10, 9, 1, 0, 0]
        sql = "SELECT * EXCEPT (_run_id, _judged_at) FROM {events} ORDER BY 1"
        stored.append(open_store(f"{name}.duckdb").database.rows(sql))
    assert stored[0] == stored[1] == stored[2] and stored[0][0]["_received_at"] == PUBLISHED


def test_a_backfill_has_attributes(eventgate, tmp_path):
    (tmp_path / "c.yaml").write_text("name: c\nversion: 1\nidentity: id\nfields: {id: {type: string, attribute: key}}")
    data = base64.urlsafe_b64encode(b"{ }  ").rstrip(b"=").decode()
    pulled = {"messageId": "2", "publishTime": "2026-03-02T10:00:00.123000999+01:00", "data": data}
    lines = [envelope(1, b"{}", key="a"), json.dumps({"ackId": "x", "message": pulled | {"attributes": {"key": "b"}}})]
    found = run(eventgate, write_lines(tmp_path / "m.jsonl", [lines[0], lines[1].encode()]), "--contract", "c.yaml")
    assert counts(found.json) == [2, 2, 0, 0, 0]
    rows = open_store("c.duckdb").database.rows("SELECT id, _record_id, _received_at FROM {events} ORDER BY id")
    assert [list(row.values()) for row in rows] == [["a", "1", PUBLISHED], ["b", "2", PUBLISHED]]


def test_a_json_array_of_messages_and_a_file_without_any(eventgate, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps([json.loads(envelope(n, payment(f"e{n}"))) for n in (1, 2)], indent=1))
    (tmp_path / "m.jsonl").write_text("\n\n")
    assert [counts(run(eventgate, name).json)[:2] for name in ("m.jsonl", "m.json")] == [[0, 0], [2, 2]]


def test_a_line_that_is_no_message_is_a_rejection_with_the_line_as_evidence(eventgate, tmp_path):
    good = json.loads(envelope(1, payment("a")))
    changes = [{"messageId": one} for one in (None, "", 7, "a@b")] + [{"publishTime": one} for one in (None, "today")]
    changes += [{"data": "%"}, {"data": 5}, {"attributes": []}, {"attributes": {"n": 1}}]
    bad = [b"[]", *(json.dumps(good | change).encode() for change in changes), envelope(1, payment("a"))[:-1]]
    empty = b'{"messageId": "2", "publishTime": "2026-03-02T09:00:00Z"}'
    path = write_lines(tmp_path / "m.jsonl", [envelope(1, payment("a")), empty, *bad])
    found = run(eventgate, path).json
    assert (found["acceptedEvents"], found["reasons"]) == (1, {"payload-envelope": 11, "payload-syntax": 2})
    rows = open_store("payments.duckdb").database.rows("SELECT payload, source FROM {rejections}")
    assert {row["source"]: row["payload"] for row in rows} == {f"m.jsonl:{n}": p for n, p in enumerate([b"", *bad], 2)}
    assert eventgate("replay", "--all", "--json").json["reasons"] == found["reasons"]
    assert [run(eventgate, path, "--max-rejected", most).status for most in (12, 13)] == [1, 0]


def test_what_a_stream_stored_is_redelivered(eventgate, tmp_path, address, monkeypatch):
    monkeypatch.setattr(redeliveries, "_IDS_AT_ONCE", 4)
    store = open_store(address)
    deliver(store, {"1": payment("a"), "2": b"cut", "3": payment("c")}, received_at=PUBLISHED)
    first = [envelope(1, payment("a")), envelope(2, b"cut"), envelope(4, payment("d"))]
    second = [envelope(4, payment("d")), envelope(3, payment("e"), "2026-03-03T00:00:00Z"), envelope(5, payment("a"))]
    write_lines(tmp_path / "a.jsonl", first), write_lines(tmp_path / "b.jsonl", second)
    assert counts(run(eventgate, "*.jsonl", "--store", address).json) == [6, 2, 1, 0, 3]
    assert states(store) == dict.fromkeys(("1", "3", "4", "3@2026-03-03T00:00:00.000000Z"), "accepted") | {
        "2": "rejected",
        "5": "duplicate",
    }
    assert run(eventgate, "*.jsonl", "--store", address, "--max-rejected", 0).status == 0
    assert eventgate("status", "--store", address, "--json").json["balanced"]
    assert eventgate("verify", "--store", address, "--since", "1h", "--json").json["gaps"] == []


def test_a_message_that_a_stream_stores_meanwhile_is_redelivered(tmp_path):
    store, contract = open_store(str(tmp_path / "s.duckdb")), load_contract("payments")
    path = write_lines(tmp_path / "m.jsonl", [envelope(1, b"cut"), envelope(2, payment("b"))])
    job = FileRun(contract, store, "run-1", str(tmp_path / "staging"), envelope=True)
    judged = judge_directly(job, [plan_file(contract, str(path), scratch=job.staging, envelope=True)])
    deliver(store, {"1": b"cut"}, received_at=PUBLISHED)
    assert counts(commit_run(judged).counts.summary()) == [2, 1, 0, 0, 1]
    assert states(store) == {"1": "rejected", "2": "accepted"}


def test_a_forgotten_flag_can_be_made_good_and_a_log_may_grow(eventgate, tmp_path):
    lines = [envelope(1, payment("a")), b"cut"]
    path = write_lines(tmp_path / "m.jsonl", lines)
    assert counts(eventgate("run", path, "--json").json) == [2, 0, 0, 2, 0]
    assert counts(run(eventgate, path).json) == [2, 1, 0, 1, 0]
    assert run(eventgate, path).json["alreadyLoaded"] == ["m.jsonl"]
    grown = run(eventgate, write_lines(path, [*lines, envelope(2, payment("b"))]), "--workers", 2).json
    assert (counts(grown), grown["skippedRecords"]) == ([1, 1, 0, 0, 0], 2)
    assert len(states(open_store("payments.duckdb"))) == 5


def test_a_table_holds_no_messages(eventgate, tmp_path):
    refused = run(eventgate, write_lines(tmp_path / "m.csv", [b"a,b", b"1,2"]))
    assert refused.status == 2 and "leave out --envelope" in refused.err


@pytest.mark.parametrize("line", [envelope(1, b""), b'{"message": %s}' % envelope(1, b"")])
@pytest.mark.parametrize("command", [["run"], ["drift"], ["reconcile", "--checkpoint", "close", "m.jsonl"]])
def test_each_reader_of_files_asks_for_the_option(eventgate, tmp_path, command, line):
    write_lines(tmp_path / "m.jsonl", [line])
    refused = eventgate(*command, "m.jsonl", "--contract", contract_file(tmp_path, "avro"))
    assert refused.status == 2 and "m.jsonl holds Pub/Sub messages; add --envelope pubsub" in refused.err
