import hashlib
import json
from datetime import date
from pathlib import Path

import duckdb
import fastavro
import pytest

from tests.eventgate_ops.conftest import applying

CONTRACT = """
name: sales
version: 1
identity: [id, day]
fields:
  id: {type: string}
  day: {type: date}
  shop: {type: string, required: false}
  n: {type: integer, max: 5}
"""
RUN = ("run", "sales", "--contract", "c.yaml", "--json")


@pytest.fixture(autouse=True)
def _contract(tmp_path):
    (tmp_path / "c.yaml").write_text(CONTRACT)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def events(store):
    return [tuple(row.values()) for row in store.database.rows("SELECT day, shop, n FROM {events} ORDER BY day, n")]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_folder_that_a_database_wrote_is_inferred_run_and_reconciled(store, eventgate, kind):
    rows = "('A', DATE '2026-01-01', 'a/b c', 1), ('B', DATE '2026-01-02', NULL, 2)"
    duckdb.sql(f"COPY (FROM (VALUES {rows}) t(id, day, shop, n)) TO 'sales' (FORMAT {kind}, PARTITION_BY (day, shop))")
    for name in ("_SUCCESS", "day=2026-01-01/.part.crc", "_temporary/0/part.csv", "README.md"):
        write(f"sales/{name}", "not data")
    assert eventgate("contract", "infer", "sales", "--output", "draft.yaml").status == 0

    assert eventgate("run", "sales", "--contract", "draft.yaml").status == 0

    assert events(store) == [(date(2026, 1, 1), "a/b c", 1), (date(2026, 1, 2), None, 2)]
    assert eventgate("reconcile", "sales/*", store.address, "--checkpoint", "c", "--json").json["same"]
    assert eventgate("drift", "sales/day=2026-01-01", "--json").json["findings"] == []


def test_the_values_enter_the_id_and_are_kept_for_replay(store, eventgate):
    for day in (1, 2):
        write(f"sales/shop=x/day=2026-01-0{day}/part.csv", "id,n\nA,9\n")
    assert eventgate(*RUN).json["quarantinedRecords"] == 2
    write("sales/shop=x/day=2026-01-02/part.csv", "id,n\nA,9\nB,1\n")
    assert eventgate(*RUN).json.items() >= {"inputRecords": 1, "skippedRecords": 1}.items()
    (first,) = eventgate("rejections", "--event", '["A","2026-01-01"]', "--json").json["records"]
    write("fix.jsonl", json.dumps({"recordId": first["recordId"], "payload": {"id": "A", "n": 4}}))
    write("c.yaml", CONTRACT.replace("version: 1", "version: 2").replace("max: 5", "max: 9"))

    eventgate("replay", "--all", "--corrections", "fix.jsonl", "--contract", "c.yaml", *applying())

    assert events(store) == [(date(2026, 1, 1), None, 4), (date(2026, 1, 2), None, 1), (date(2026, 1, 2), None, 9)]


def test_erasing_a_rejection_clears_its_folder_values(store, eventgate):
    write("c.yaml", CONTRACT + "files: {partitions: [shop]}")
    for shop in ("Ana", "Rui"):
        write(f"sales/shop={shop}/day=2026-01-01/a.csv", f"id,n\n{shop[0]},9\n")
    write("request.txt", "Ana\n")
    eventgate(*RUN)

    eventgate("erase", "--field", "shop", "--values", "request.txt", *applying())

    erased, kept = (row["read_as"] for row in store.database.rows("SELECT read_as FROM {rejections} ORDER BY event_id"))
    assert erased is None and json.loads(kept)["partitions"]["shop"] == "Rui"


def test_a_file_that_has_the_column_keeps_its_id_and_its_values(store, eventgate):
    write("sales/day=2026-01-01/a.jsonl", text := '{"id": "A", "day": "2026-03-03", "n": 1}\n')
    eventgate(*RUN)
    (row,) = store.database.rows("SELECT _record_id, day FROM {events}")
    assert (row["_record_id"][:20], row["day"]) == (hashlib.sha256(text.encode()).hexdigest()[:20], date(2026, 3, 3))


def test_a_listed_field_is_read_from_the_folder_and_a_record_that_disagrees_is_held(store, eventgate):
    write("c.yaml", CONTRACT + "files: {partitions: [shop]}")
    Path("sales/shop=x/day=2026-01-01").mkdir(parents=True)
    fields = {"id": "string", "n": "long", "shop": ["null", "string"]}
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": one} for name, one in fields.items()]}
    with open("sales/shop=x/day=2026-01-01/a.avro", "wb") as file:
        fastavro.writer(file, schema, [{"id": str(n), "n": n, "shop": one} for n, one in enumerate([None, "x", "y"])])
    assert eventgate(*RUN).json["reasons"] == {"payload-fields": 1}
    assert events(store) == [(date(2026, 1, 1), "x", 0), (date(2026, 1, 1), "x", 1)]


def test_a_folder_in_a_bucket(store, eventgate, bucket):
    bucket.update({"sales/day=2026-01-01/a.csv": b"id,n\nA,1\n", "sales/_SUCCESS": b"", "sales-old/b.csv": b"x"})
    assert eventgate("run", "gs://b/sales", "--contract", "c.yaml").status == 0
    assert events(store) == [(date(2026, 1, 1), None, 1)]
