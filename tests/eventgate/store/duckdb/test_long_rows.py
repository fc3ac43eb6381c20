"""Rows so long that the 2,048 which DuckDB unpacks at a time exceed its memory limit. The limit is lowered to suit."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from eventgate.loading import parse_contract
from eventgate.store import open_store
from eventgate.store.duckdb import files, memory
from tests.support import deliver

CONTRACT = parse_contract("""
name: notes
version: 1
owner: crm
identity: [id]
unknown_fields: keep
fields: {id: {type: string}, who: {type: string, sensitive: true}, n: {type: integer}}
""")
LONG, COUNT = "x" * 100_000, 340


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "notes.duckdb"
    records = {
        f"{kind}{i}": {"id": f"{kind}{i}", "who": f"person-{i}.", "n": n, "note": f"{i}{LONG}"}
        for kind, n in (("good", 1), ("bad", "one"))
        for i in range(COUNT)
    }
    records["small"] = {"id": "S", "who": "nobody", "n": "one"}
    deliver(open_store(str(path)), {key: json.dumps(record).encode() for key, record in records.items()}, CONTRACT)
    return path


@pytest.fixture
def store(filled, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MEMORY_MB", 48)
    monkeypatch.setattr(memory, "_BATCH_BYTES", 4 << 20)
    monkeypatch.setenv("EVENTGATE_STORE", path := str(shutil.copy(filled, tmp_path)))
    return open_store(path)


def test_evidence_replay_drift_and_export_read_them(eventgate, store):
    assert f"7{LONG}" in eventgate("evidence", "bad7", "--unmasked", "--json").out
    assert "nobody" in eventgate("evidence", "small", "--unmasked", "--json").out
    assert eventgate("replay", "--all", "--json").json["quarantinedRecords"] == COUNT + 1
    assert {finding["field"] for finding in eventgate("drift", "--json").json["findings"]} == {"n", "note"}
    assert eventgate("rejections", "--export", "open.jsonl").status == 0
    assert len(Path("open.jsonl").read_bytes().splitlines()) == COUNT + 1


def test_erase_clears_them_and_leaves_the_others(eventgate, store):
    Path("who.txt").write_text("person-7.\n")
    flags = "--apply", "--reference", "DPO-1", "--note", "why", "--json"
    assert eventgate("erase", "--field", "who", "--values", "who.txt", *flags).json["records"] == ["bad7", "good7"]
    kept = "SELECT (SELECT SUM(OCTET_LENGTH(payload) // 100000) FROM {rejections}), SUM(LENGTH(_extra) // 100000)"
    (row,) = store.database.rows(kept + " FROM {accepted}")
    assert list(row.values()) == [COUNT - 1, COUNT - 1]


def test_pieces_are_sized_by_their_bytes(store):
    pieces = list(store.erasure.payloads())
    assert sum(map(len, pieces)) == COUNT + 1
    assert max(piece.nbytes for piece in pieces) <= 6 << 20


def test_short_rows_beside_long_ones_still_come_in_one_piece(store):
    pieces = store.database.batches("SELECT _record_id, who FROM {accepted}", long_rows=True)
    assert [len(piece) for piece in pieces] == [COUNT]


@pytest.mark.parametrize("given", [pa.table, lambda ids: pa.table(ids).to_reader()], ids=["table", "reader"])
@pytest.mark.parametrize("fetch", ["rows", "arrow"])
def test_a_query_that_did_not_expect_them_gets_its_whole_answer(store, given, fetch):
    sql = "SELECT MD5(payload) AS hash FROM {rejections} WHERE record_id IN (SELECT id FROM {wanted})"
    wanted = given({"id": [f"bad{i}" for i in range(COUNT)]})
    assert len(getattr(store.database, fetch)(sql, tables={"wanted": wanted})) == COUNT
