"""Each refusal of a file names its cause, and what it advises then works."""

import gzip
import os
from pathlib import Path

import pytest

FIELDS = "id: {type: string}, n: {type: integer}"
CSV, A, B = "id,n\na,1\nb,2\n", '{"id": "a", "n": 1}', '{"id": "b", "n": 2}'
ROWS = f"[{A}, {B}]"


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def contract(files="", fields=FIELDS):
    return write("c.yaml", f"{{name: t, version: 1, identity: id, files: {{{files}}}, fields: {{{fields}}}}}")


def run(eventgate, name):
    return eventgate("run", name, "--contract", "c.yaml", "--dry-run", "--json")


@pytest.mark.parametrize(
    ("name", "data", "advice", "files"),
    [
        ("a.csv", "a,1\nb,2\n", "list the names in files.columns", "columns: [id, n]"),
        ("a.csv", CSV.replace(",", "|"), "separated by '|'; set files.delimiter", "delimiter: '|'"),
        ("a.csv", "'id','n'\n'a',1\n'b',2\n", 'set files.quote to "\'"', 'quote: "\'"'),
        ("a.csv", CSV.replace("a", "é").encode("cp1252"), "`encoding: windows-1252`", "encoding: windows-1252"),
        ("a.csv", CSV.encode("utf-16"), "`encoding: utf-16`", "encoding: utf-16"),
        ("a.json", f'{{"links": [{{}}], "data": {ROWS}}}', "records_at to one of 'links', 'data'", "records_at: data"),
    ],
)
def test_a_setting(eventgate, name, data, advice, files):
    contract()
    assert advice in run(eventgate, write(name, data)).err
    contract(files)
    assert run(eventgate, name).json["acceptedEvents"] == 2


@pytest.mark.parametrize(
    ("name", "data", "wrong", "advice", "right"),
    [
        ("a.csv", "a,1\nb,2\n", "columns: [id]", "list every column", "columns: [id, n]"),
        ("a.csv", CSV.replace("a", "é"), "encoding: latin-1", "`encoding: utf-8`", "encoding: utf-8"),
        ("a.json", f'{{"data": {ROWS}}}', "records_at: rows", "records_at to one of 'data'", "records_at: data"),
        ("a.json", f'{{"data": [{A}]}}{{"data": [{B}]}}', "records_at: data", "a file of its own", None),
    ],
)
def test_a_setting_that_is_wrong(eventgate, name, data, wrong, advice, right):
    contract(wrong)
    assert advice in run(eventgate, write(name, data)).err
    contract(right or wrong)
    names = [name] if right else [write(f"pages/{n}.json", f'{{"data": [{one}]}}') for n, one in enumerate((A, B))]
    assert run(eventgate, os.path.commonpath(names)).json["acceptedEvents"] == 2


@pytest.mark.parametrize(
    ("name", "data", "advice", "mended"),
    [
        ("a.csv", "", "starts with its column names", {"a.csv": CSV}),
        ("a.csv", "id\na\nb\n", "add it to the file", {"a.csv": CSV}),
        ("a.csv", "id,n,n\na,1,1\n", "a name of its own", {"a.csv": CSV}),
        (
            "a.csv.gz",
            gzip.compress(CSV.encode())[:-5],
            "fetch the file again",
            {"a.csv.gz": gzip.compress(CSV.encode())},
        ),
        ("a.zip", b"PK\x03\x04", "unpack it", {"a.csv": CSV}),
        ("a.json", f"{A}\r{B}\r", "save it with LF", {"a.json": f"{A}\n{B}\n"}),
        ("a.json", ROWS[:-1], "export it again", {"a.json": ROWS}),
        ("a.json", f"{A}{B}{{", "object 3 is cut off", {"a.json": A + B}),
        ("a.json", f"{A},\n{B}", "put [ and ] around", {"a.json": f"[{A},\n{B}]"}),
        ("a.json", f"[{A}]\n[{B}]\n", "join its lists", {"a.json": ROWS}),
        ("a.json", '{"total": 2}', "put the rows in one", {"a.json": f'{{"total": 2, "rows": {ROWS}}}'}),
        ("n=1/n=2/a.csv", "id\na\nb\n", "rename all but one", {"x/n=2/a.csv": "id\na\nb\n"}),
    ],
)
def test_a_change_to_the_file(eventgate, name, data, advice, mended):
    contract()
    assert advice in run(eventgate, write(name, data)).err
    ((name, data),) = mended.items()
    assert run(eventgate, write(name, data)).json["acceptedEvents"] == 2


def test_an_absent_column_is_made_optional_and_then_named_in_the_summary(eventgate):
    contract()
    assert "set `required: false`" in run(eventgate, write("a.csv", "id\na\n")).err
    contract(fields=FIELDS.replace("integer", "integer, required: false"))
    assert run(eventgate, "a.csv").json.items() >= {"acceptedEvents": 1, "emptyFields": ["n"]}.items()


def test_a_path_into_a_list_is_named_in_the_summary_and_read_by_an_array(eventgate):
    write("a.jsonl", '{"id": "a", "n": "x", "commits": []}\n{"id": "b", "commits": [{"sha": "1"}]}\n')
    others = "id: {type: string}, n: {type: integer, required: false}, "
    write(contract(), f"{{name: t, version: 1, identity: id, unknown_fields: keep, fields: {{{others}PLACE}}}}")
    text = Path("c.yaml").read_text()
    write("c.yaml", text.replace("PLACE", "sha: {type: string, path: 'commits[0].sha', required: false}"))
    printed = eventgate("run", "a.jsonl", "--contract", "c.yaml", "--dry-run").out
    assert "no record had: sha." in printed and "`array` field" in printed
    write("c.yaml", text.replace("PLACE", "commits: {type: array, fields: {sha: {type: string, required: false}}}"))
    assert run(eventgate, "a.jsonl").json["emptyFields"] == []


@pytest.mark.parametrize("data", [A + B, f"{A}\n{B}\n".replace(",", ",\n")])
def test_objects_that_are_not_one_to_a_line_are_renamed(eventgate, data):
    contract()
    assert "name it .json" in run(eventgate, write("a.jsonl", data)).json["advice"][0]
    assert "name it .json" in eventgate("contract", "infer", "a.jsonl").err
    assert run(eventgate, write("a.json", data)).json["acceptedEvents"] == 2


@pytest.mark.parametrize(
    ("row", "advice", "files"),
    [('"Run" fast,1', "`files.quote: none`", "quote: none"), ('"a\\"b",1', "`files.escape: \\`", "escape: \\")],
)
def test_a_rejected_row(eventgate, row, advice, files):
    write("a.csv", f"id,n\n{row}\n")
    eventgate("run", "a.csv", "--contract", contract(), "--store", "s.duckdb")
    (held,) = eventgate("rejections", "--store", "s.duckdb", "--json").json["records"]
    assert advice in eventgate("evidence", held["recordId"], "--store", "s.duckdb").out
    contract(files)
    assert run(eventgate, "a.csv").json["acceptedEvents"] == 1


@pytest.mark.parametrize(
    ("name", "data", "advice", "then"),
    [
        ("a.csv", "id,n\nk1,1,5\nk2,2,6\n", "line 2 has 3 cells, and the header 2", ["--columns", "id,n,m"]),
        ("a.csv", "k1,1\nk2,2\n", "with --columns", ["--columns", "id,n"]),
        ("a.csv", "0,1\n5,6\n7,8\n", "with --header", ["--header"]),
        ("a.csv", "id,n\né,1\nb,2\n".encode("cp1252"), "--encoding windows-1252", ["--encoding", "windows-1252"]),
        ("a.jsonl", '{"id": "é"}\n{"id": "ã"}\n'.encode("cp1252"), "give --encoding", ["--encoding", "cp1252"]),
        ("a.jsonl", CSV, "name it .csv", {"a.csv": CSV}),
        ("a.jsonl", "[1]\n[2]\n", "not an object", {"a.jsonl": f"{A}\n{B}"}),
        ("a.json", '{"id": {"0": "a", "1": "b"}, "n": {"0": 1, "1": 2}}', "orient=", {"a.json": f"[{A},{B}]"}),
        ("a.json", '{"id": ["a", "b"], "n": [1, 2]}', "orient=", {"a.json": f"[{A},{B}]"}),
        ("a.json", '{"columns": ["id"], "data": [["a"], ["b"]]}', "orient=", {"a.json": f"[{A},{B}]"}),
        ("a.json", f'{{"page": 1, "rows": [{A},{B}]}}', "keys beside it are not read", ["--records-at", "rows"]),
        ("a.csv", "id,n\n", "a header and no records", {"a.csv": CSV}),
    ],
)
def test_infer(eventgate, name, data, advice, then):
    first = eventgate("contract", "infer", write(name, data))
    assert advice in first.out + first.err
    arguments = [name, *then] if isinstance(then, list) else [write(*one) for one in then.items()]
    assert eventgate("contract", "infer", *arguments, "--output", "c.yaml").status == 0
    assert run(eventgate, arguments[0]).json.items() >= {"acceptedEvents": 2, "inputRecords": 2}.items()


def test_one_record_with_a_list_is_drafted_whole_from_one_line(eventgate):
    order = f'{{"order_id": "o1", "items": [{A},{B}]}}'
    assert "one line in a .jsonl" in eventgate("contract", "infer", write("a.json", order)).out
    assert eventgate("contract", "infer", write("a.jsonl", order), "--json").json["identity"] == ["order_id"]
    assert "not read" not in eventgate("contract", "infer", write("b.json", f'{{"a": {{"b": [{A},{B}]}}}}')).out


def test_one_wrapped_event_is_no_table(eventgate):
    drafted = eventgate("contract", "infer", write("a.jsonl", f'{{"data": {A}}}'))
    assert drafted.status == 0 and "whole table" not in drafted.out


def test_a_lone_object_that_lacks_most_keys_is_a_rejection(eventgate):
    contract()
    assert run(eventgate, write("a.json", '{"n": 1}')).json["quarantinedRecords"] == 1


def test_reconcile_shows_padding(eventgate):
    sides = write("l.csv", "id,n\nK1  ,1\n"), write("r.csv", "id,n\nK1,1\n")
    assert '"K1  "' in eventgate("reconcile", *sides, "--contract", contract(), "--checkpoint", "c").out
