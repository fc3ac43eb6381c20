import json
from pathlib import Path

import duckdb
import pytest

from eventgate.store import open_store
from tests.feeds import shown
from tests.leaks import leaked


def change(op, place, before=None, after=None, table="books", **source):
    source = {"table": table, "ts_ms": 1_767_225_600_000 + place} | (source or {"lsn": place})
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1_767_225_700_000 + place}


def book(id_, title):
    return {"id": id_, "shelf_id": 7, "title": title}


CHANGES = [
    change("r", 10, after=book(1, "One")),
    change("r", 10, after=book(2, "Two")),
    change("c", 20, after=book(3, "Three")),
    change("u", 30, after=book(1, "Uno")),
    change("d", 40, before={"id": 2, "shelf_id": None, "title": None}),
]


@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: {"schema": {"type": "struct"}, "payload": one}])
def test_a_change_feed_gives_the_latest_rows(drafted, eventgate, wrap):
    resent = CHANGES[3] | {"ts_ms": 1_767_225_900_000}
    contract, report = drafted(map(wrap, [*CHANGES, resent]))
    assert (contract.spec.identity, contract.event_time.name, report["doubts"]) == (["id", "lsn"], "changed_at", [])
    assert (report["sample"]["acceptedEvents"], report["sample"]["duplicateRecords"]) == (5, 1)
    assert eventgate("run", "feed.jsonl", "--contract", "feed.yaml", "--store", "s.duckdb").status == 0
    with duckdb.connect("s.duckdb") as store:
        assert store.sql("SELECT id, after_title FROM latest ORDER BY id").fetchall() == [(1, "Uno"), (3, "Three")]


def test_a_draft_from_inserts_accepts_a_delete(drafted, eventgate):
    drafted(CHANGES[:3])
    with open("feed.jsonl", "a") as file:
        file.write('{"before": {"id": 2}, "after": null, "source": {"ts_ms": 1767225600040, "lsn": 40}, "op": "d"}\n')
    assert eventgate("run", "feed.jsonl", "--contract", "feed.yaml", "--dry-run", "--json").json["acceptedEvents"] == 4


def test_a_position_in_a_binary_log(drafted):
    changes = [change("c", 1, after=book(n, "T"), file="bin.000002", pos=154, row=n) for n in range(3)]
    assert drafted(changes)[0].spec.entity.order_by == ["file", "pos", "row"]


def test_a_guessed_key_and_order_are_doubts(drafted):
    rows = [{"loan_no": loan, "line_no": line} for loan in (1, 2) for line in (1, 2)]
    contract, report = drafted([change("r", 1, after=row, db="x") for row in rows])
    assert contract.spec.identity == ["loan_no", "line_no", "changed_at"]
    (doubt,) = report["doubts"]
    assert "is a guess" in doubt["message"] and "no position" in doubt["message"]


@pytest.mark.parametrize("options", [[], ["--by", "source.table"], ["--by", "op"]])
def test_two_tables_in_one_feed(drafted, options):
    shelves = [change("r", 10, after={"id": 1, "floor": 2}, table="shelves")]
    contract, report = drafted(CHANGES + shelves, *options)
    assert (contract.spec.entity.key, report["sample"]["acceptedEvents"]) == (["table", "id"], 6)


def test_a_tombstone_is_explained(drafted):
    (reason,) = drafted([*CHANGES, None])[1]["sample"]["reasons"]
    assert (reason["lines"], "tombstones.on.delete" in reason["message"]) == ([6], True)


def test_following_the_checks_keeps_personal_data_out_of_the_old_rows_too(drafted, eventgate, monkeypatch):
    monkeypatch.setenv("EVENTGATE_SECRET", "s" * 32)
    rows = [{"id": n, "email": f"reader{n}@example.org"} for n in range(3)]
    contract, report = drafted([change("r", 10, after=row) for row in rows])
    assert contract.field("before").sensitive
    assert any(one["key"] == "fields.before" and "`protect: drop` here" in one["message"] for one in report["doubts"])

    text = Path("feed.yaml").read_text().replace("sensitive: true", "protect: drop")
    Path("feed.yaml").write_text(f"secret: env:EVENTGATE_SECRET\n{text}")
    with open("feed.jsonl", "a") as file:
        file.write(json.dumps(change("d", 20, before=rows[0])) + "\n")
    assert eventgate("run", "feed.jsonl", "--contract", "feed.yaml", "--store", "s.duckdb").status == 0
    assert shown(open_store("s.duckdb"), "latest", "id") == [(1,), (2,)]
    assert not leaked({rows[0]["email"]}, open_store("s.duckdb"))


def test_the_old_row_is_personal_if_a_member_of_an_array_is(drafted):
    rows = [{"id": n, "contacts": [{"email": f"reader{n}@example.org"}]} for n in range(3)]
    assert drafted([change("r", 10, after=row) for row in rows])[0].field("before").sensitive
