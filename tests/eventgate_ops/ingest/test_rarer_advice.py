"""The advice for files in other formats, past a limit or not there, and for files that give no draft."""

import base64
import bz2
import gzip
import io
import json
import lzma
import os

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventgate.formats.files import avro_container, content, documents
from eventgate.support import locations
from tests.eventgate_ops.ingest.test_advice import CSV, FIELDS, ROWS, A, B, contract, run, write

RECORDS = json.loads(ROWS)
SCHEMA = {"type": "record", "name": "R", "fields": [{"name": "id", "type": "string"}, {"name": "n", "type": "long"}]}
LINKED = SCHEMA | {"fields": [*SCHEMA["fields"], {"name": "next", "type": ["null", "R"]}]}
CATEGORIES = pa.array([["x"], ["y"]], pa.list_(pa.dictionary(pa.int32(), pa.string())))
LINES = f"{A}\n{B}\n"


def avro(records=RECORDS, schema=SCHEMA, **options):
    fastavro.writer(data := io.BytesIO(), schema, records, **options)
    return data.getvalue()


def parquet(**columns):
    pq.write_table(pa.table({"id": ["a", "b"], **columns}), data := io.BytesIO(), row_group_size=1)
    return data.getvalue()


def chain(depth):
    return RECORDS[0] | {"next": chain(depth - 1) if depth else None}


def lines(make):
    return "".join(json.dumps(one | make(one)) + "\n" for one in RECORDS)


REFUSED = {
    "or use gzip": [
        ("a.csv", packed, gzip.compress(CSV.encode()))
        for packed in (bz2.compress(CSV.encode()), lzma.compress(CSV.encode()), pa.compress(b"id", "zstd", True))
    ],
    "save the sheet as CSV": [("a.csv", b"\xd0\xcf\x11\xe0", CSV)],
    "export the data as CSV": [("a.csv", b"%PDF-1.7", CSV)],
    "export the file again": [("a.parquet", parquet()[:-9], parquet())],
    "export it as text": [("a.parquet", parquet(tags=CATEGORIES), parquet(tags=['["x"]', '["y"]']))],
    "export it again": [
        ("a.avro", damaged, avro()) for damaged in (avro()[:-9], b"id,n", avro().replace(b'{"type"', b'["type"', 1))
    ],
    "export it with one of null, deflate": [("a.avro", avro().replace(b"null", b"lzo2"), avro(codec="deflate"))],
    "a schema of type record": [("a.avro", avro([1, 2], "long"), avro())],
    "export the file without it": [("a.avro", avro([*RECORDS, chain(200)], LINKED), avro(schema=LINKED))],
}


@pytest.mark.parametrize(
    ("advice", "name", "data", "mended"),
    [pytest.param(advice, *case, id=advice) for advice, cases in REFUSED.items() for case in cases],
)
def test_another_export(eventgate, advice, name, data, mended):
    write("c.yaml", "{name: t, version: 1, identity: id, unknown_fields: keep, fields: {id: {type: string}}}")
    assert advice in run(eventgate, write(name, data)).err
    assert run(eventgate, write(name, mended)).json["acceptedEvents"] == 2


def test_lines_that_begin_like_a_document_are_renamed(eventgate):
    contract()
    cut_first = '{"id": "c", "n\n' * 100 + LINES  # more than are looked at to tell the format
    assert "name it .jsonl" in run(eventgate, write("a.json", cut_first)).err
    assert run(eventgate, write("a.jsonl", cut_first)).json["acceptedEvents"] == 2


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_a_block_past_the_limit(eventgate, monkeypatch, codec):
    monkeypatch.setattr(avro_container, "MAX_RECORD", 100)
    contract()
    many = [{"id": "k" * 60 + str(n), "n": n} for n in range(5)]
    assert "smaller blocks" in run(eventgate, write("a.avro", avro(many, codec=codec))).err
    assert run(eventgate, write("a.avro", avro(many, codec=codec, sync_interval=20))).json["acceptedEvents"] == 5


def test_a_row_past_the_limit(eventgate, monkeypatch):
    monkeypatch.setattr(documents, "MAX_RECORD", 50)
    write("a.json", f'{{"id": "page", "n": 1, "note": "{"x" * 200}", "rows": {ROWS}}}')
    contract()
    assert "256 MiB; check files.records_at" in run(eventgate, "a.json").err
    contract("records_at: rows")
    assert run(eventgate, "a.json").json["acceptedEvents"] == 2


def test_a_line_past_the_limit(eventgate, monkeypatch):
    monkeypatch.setattr(content, "MAX_RECORD", 100)
    contract()
    assert "one record to a line" in run(eventgate, write("a.jsonl", "x" * (9 << 20))).err
    assert run(eventgate, write("a.jsonl", LINES)).json["acceptedEvents"] == 2


@pytest.mark.parametrize(
    ("make", "advice"),
    [(os.mkdir, "folder; check the name"), (os.mkfifo, "save the data to a file"), (str, "check the name or the glob")],
)
def test_a_name_that_is_no_file(eventgate, make, advice):
    contract()
    make("input")
    assert advice in run(eventgate, "input").err
    assert run(eventgate, write("a.csv", CSV)).json["acceptedEvents"] == 2


def test_a_file_that_may_not_be_read(eventgate, monkeypatch):
    def open_read(location):  # a file's mode would not stop root
        if location.endswith("theirs.csv"):
            raise PermissionError(13, "Permission denied")
        return open(location, "rb")

    monkeypatch.setattr(locations, "open_read", open_read)
    contract()
    assert "give a file that you can read" in run(eventgate, write("theirs.csv", CSV)).err
    assert run(eventgate, write("mine.csv", CSV)).json["acceptedEvents"] == 2


def test_the_envelope_option_is_added_or_left_out(eventgate):
    payload = f"payload: {{format: avro, schema: {write('r.avsc', json.dumps(SCHEMA))}}}"
    write("c.yaml", f"{{name: t, version: 1, identity: id, {payload}, fields: {{{FIELDS}}}}}")
    sent = {"messageId": "1", "publishTime": "2026-01-01T00:00:00Z", "data": base64.b64encode(b"\x02a\x02").decode()}
    command = ("run", "--contract", "c.yaml", "--dry-run", "--json")
    assert "add --envelope pubsub" in eventgate(*command, write("m.jsonl", json.dumps(sent))).err
    assert eventgate(*command, "m.jsonl", "--envelope", "pubsub").json["acceptedEvents"] == 1
    assert "leave out --envelope" in eventgate(*command, write("a.csv", "id,n\na,1\n"), "--envelope", "pubsub").err
    assert eventgate(*command, "a.csv").json["acceptedEvents"] == 1


WIDE = {f"k{n}": n for n in range(2001)}
TYPED = lines(lambda one: {"type": f"sale-{one['n']}"})
UNDRAFTED = {
    "add an id": ("a.jsonl", '{"ok": true}\n{"ok": false}\n', [], LINES, []),
    "a name of its own": ("a.csv", "id,n,n\na,1,1\nb,2,2\n", [], "id,n,m\na,1,1\nb,2,2\n", []),
    "--quote none": ("a.csv", "id,n\n'a,1\n'b' x,2\n", ["--quote", "'"], None, ["--quote", "none"]),
    "without a space after": ("a.csv", 'id, n\n1, "a, b"\n2, "c, d"\n', [], 'id,n\n1,"a, b"\n2,"c, d"\n', []),
    "--escape": ("a.csv", "id,n\n'a\\'',1\n'b\\'',2\n", ["--quote", "'"], None, ["--quote", "'", "--escape", "\\"]),
    "does not decode": ("a.avro", avro(RECORDS[:1]).replace(b"\x02a\x02", b"\x02\xff\x02"), [], avro(), []),
    "flatten it": ("a.jsonl", lines(lambda one: chain(70)), [], LINES, []),
    "orient=": ("a.json", json.dumps({key: {"n": n} for key, n in WIDE.items()}), [], ROWS, []),
    "only the keys that you need": ("a.jsonl", lines(lambda one: WIDE), [], LINES, []),
    "check --records-at": (
        "a.json",
        json.dumps({"rows": RECORDS, "index": [WIDE]}),
        ["--records-at", "index"],
        None,
        ["--records-at", "rows"],
    ),
    "try type": ("a.jsonl", TYPED, ["--by", "kind"], None, ["--by", "type"]),
    "with dots if nested": ("a.jsonl", lines(lambda one: {"m": {"t": "x"}}), ["--by", "t"], None, ["--by", "m.t"]),
    "lower --depth": (
        "a.jsonl",
        lines(lambda one: {f"g{g}": {f"{'k' * 200}{n}": n for n in range(90)} for g in range(20)}),
        [],
        None,
        ["--depth", "1"],
    ),
}


@pytest.mark.parametrize("advice", UNDRAFTED)
def test_a_file_that_gives_no_draft(eventgate, advice):
    name, data, options, mended, then = UNDRAFTED[advice]
    refused = eventgate("contract", "infer", write(name, data), *options)
    assert refused.status == 2 and advice in refused.err
    assert eventgate("contract", "infer", write(name, mended or data), *then, "--output", "c.yaml").status == 0
    assert run(eventgate, name).json["acceptedEvents"] == 2


def test_an_id_given_as_the_type(eventgate):
    write("a.jsonl", "".join(f'{{"id": "k{n}", "type": "sale"}}\n' for n in range(501)))
    assert "holds the event's type" in eventgate("contract", "infer", "a.jsonl", "--by", "id").err
    assert eventgate("contract", "infer", "a.jsonl", "--by", "type", "--output", "c.yaml").status == 0
    assert run(eventgate, "a.jsonl").json["acceptedEvents"] == 501
