import gzip
import hashlib
import json
import random
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import content, documents, file_columns, find_files, plan_file, read_split
from eventgate.formats.files.reading import _record_ids
from eventgate.support.errors import InvalidInput, RunFailed

A, B = '{"id":"a","note":"x","n":1}', '{"id":"b","note":null,"n":2}'
BOTH = [("a", "x", 1), ("b", None, 2)]
quick = settings(max_examples=80)


def test_records_are_named_by_content_and_line(reader):
    data = f"{A}\r\n\r\n  \n{B}".encode()
    digest = hashlib.sha256(data).hexdigest()
    for name, written in (("day.jsonl", data), ("day.jsonl.gz", gzip.compress(data))):
        file = reader.plan(name, written)
        assert (file.name, file.hash, file.size) == (name, digest, len(data))
        rows = reader.records(name, written).select(["record_id", "payload", "source", "line", "read_as"])
        assert [tuple(row.values()) for row in rows.to_pylist()] == [
            (f"{digest[:20]}-00000000001", A.encode(), name, 1, None),
            (f"{digest[:20]}-00000000004", B.encode(), name, 4, None),
        ]


def test_record_ids_have_all_their_digits():
    positions = [1, 9_999, 10_000, 99_999_999, 100_000_000, 98_765_432_101]
    assert _record_ids("f" * 64, np.array(positions)).to_pylist() == [f"{'f' * 20}-{n:011d}" for n in positions]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("bom.jsonl", f"\ufeff{A}\n{B}\n"),
        ("lines.json", f"{A}\n{B}\n"),
        ("no-suffix", f"{A}\n{B}\n"),
        ("array.jsonl", f"[\n{A},\n{B}\n]\n"),
        ("array.json", f"[{A},{B}]"),
        ("comma.json", f"\ufeff [\r\n{A},\r\n{B},\r\n]\r\n"),
        ("envelope.JSON", f'{{"meta":{{"tags":["]"]}},"errors":[],"data":[\n{A},\n{B}\n]}}'),
        ("nested.json", json.dumps({"result": {"rows": [json.loads(A), json.loads(B)]}}, indent=2)),
        ("zipped.json.gz", gzip.compress(f"[{A},{B}]".encode())),
        ("members.gz", gzip.compress(f"{A}\n".encode()) + gzip.compress(B.encode())),
    ],
)
def test_every_form_gives_the_same_values(reader, name, data):
    assert reader.outcomes(name, data) == BOTH


@pytest.mark.parametrize(("name", "data"), [("a.jsonl", ""), ("a.json", "[ ]"), ("a.json", '{"data":[]}')])
def test_a_file_may_have_no_records(reader, name, data):
    assert reader.outcomes(name, data) == []


def test_a_lone_object_is_a_record(reader):
    assert reader.outcomes("one.json", json.dumps(json.loads(A), indent=1)) == BOTH[:1]


def test_a_bad_line_is_a_rejection(reader):
    data = b'{"id":\n\xff\xfe\n[1]\n' + A.encode()
    assert reader.outcomes("a.jsonl", data) == [["payload-syntax"], ["payload-syntax"], ["payload-shape"], BOTH[0]]


def test_a_bad_row_of_a_document_is_a_rejection(reader):
    data = f'[{{"id":"a","id":"b"}}, {{"n":NaN}}, 7, {A}]'
    assert reader.outcomes("a.json", data) == [["payload-syntax"], ["payload-syntax"], ["payload-shape"], BOTH[0]]


def test_records_at_chooses_among_lists(reader):
    data = f'{{"old":[{A}],"new":{{"rows":[{B}]}}}}'
    with pytest.raises(InvalidInput, match=r"files\.records_at to one of 'old', 'new\.rows'"):
        reader.plan("a.json", data)
    assert reader.outcomes("a.json", data, reader.contract(more="files: {records_at: new.rows}")) == BOTH[1:]
    with pytest.raises(InvalidInput, match="no list at 'rows'"):
        reader.plan("a.json", data, reader.contract(more="files: {records_at: rows}"))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", f"[{A},{B}", "cut off"),
        ("a.json", f"[{A}}},{B}]", "brackets"),
        ("a.json", f"[{A}] [{B}]", "several documents; join its lists"),
        ("a.json", f'{{"data":[{A}],"data":[{B}]}}', "duplicate key"),
        ("a.json", '{"error":"try later"}', "no list of objects"),
        ("a.jsonl.gz", gzip.compress(A.encode() * 99)[:-9], "gzip is cut off"),
        ("a.jsonl", A.encode("utf-16"), "encoding: utf-16"),
        ("a.jsonl", A.encode("utf-16-le"), "encoding: utf-16"),
        ("a.jsonl", A.encode("utf-16-be"), "encoding: utf-16"),
        ("a.jsonl", f"{A}\r{B}\r", "bare carriage return"),
        ("a.xlsx", b"PK\x03\x04....", "save the sheet as CSV"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(reader, name, data, message):
    with pytest.raises(InvalidInput, match=message):
        reader.plan(name, data)


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be"])
def test_json_in_a_declared_encoding(reader, codec):
    contract = reader.contract(more="files: {encoding: utf-16}")
    assert reader.outcomes("a.jsonl", f"{A}\r\n{B}\r\n".encode(codec), contract) == BOTH


@quick
@given(st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"\xc3", b"\0", b"x", A.encode()])), st.integers(1, 40))
def test_lines_do_not_depend_on_the_split_size(reader, pieces, split_bytes):
    data = b"x" + b"".join(pieces)
    expected = [(n, line.removesuffix(b"\r")) for n, line in enumerate(data.split(b"\n"), 1) if line.strip()]
    records = reader.records("a.jsonl", data, split_bytes=split_bytes)
    assert list(zip(records["line"].to_pylist(), records["payload"].to_pylist(), strict=True)) == expected


texts = st.text('\\"[]{},: \né', max_size=6)
values = st.recursive(texts | st.none(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner))


@quick
@given(st.lists(st.dictionaries(texts, values, max_size=2), max_size=5), st.integers(1, 60), st.integers(1, 30))
def test_document_rows_do_not_depend_on_blocks_or_splits(reader, rows, split_bytes, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK", block)
        records = reader.records("a.json", json.dumps({"m": ['"['], "data": rows}), split_bytes=split_bytes)
    assert records["payload"].to_pylist() == [json.dumps(row).encode() for row in rows]
    assert records["line"].to_pylist() == list(range(1, len(rows) + 1))


def test_an_oversized_envelope_is_refused(reader, monkeypatch):
    monkeypatch.setattr(documents, "_MAX_ENVELOPE", 10)
    with pytest.raises(InvalidInput, match="outside any list"):
        reader.plan("a.json", f'{{"a":{A},"data":[]}}')


def test_no_damage_crashes_a_reader(reader):
    rng, contract, read = random.Random(1), reader.contract(more="unknown_fields: keep"), 0
    samples = {"a.jsonl": f"{A}\n{B}\n", "a.json": f'{{"d":[{A},{B}]}}', "a.csv": 'id,note,n,x\na,"é\n",1,\nb,,2,"y"'}
    for name, text in [*samples.items()] * 80:
        data = bytearray(text.encode())
        for _ in range(2):
            data[rng.randrange(len(data))] = rng.choice(b'\0\xff\r\n",[]{}\\')
        try:
            reader.checked(name, bytes(data), contract).validate(full=True)
            read += 1
        except InvalidInput:
            assert name != "a.jsonl"
    assert read > 100


@pytest.mark.parametrize(
    ("name", "head", "row", "tail"),
    [
        ("a.jsonl", "", A + "\n", ""),
        ("a.csv", "id,note,n\n", "a," + "x" * 40 + ",1\n", ""),
        ("a.json", "[", A + ",", "]"),
    ],
)
def test_a_large_file_is_split_in_flat_memory(reader, name, head, row, tail):
    peaks = []
    for megabytes in (4, 24):
        location = reader.write(name, head + row * ((megabytes << 20) // len(row)) + tail)
        tracemalloc.start()
        file = plan_file(reader.contract(), location, scratch=reader.scratch, split_bytes=1 << 20)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(file.splits) >= megabytes
    assert peaks[1] < peaks[0] + (3 << 20)


def test_a_file_that_changes_during_a_run_fails_it(reader):
    file = reader.plan("a.jsonl", A)
    reader.write("a.jsonl", A.replace("1", "2"))
    with pytest.raises(RunFailed, match="changed while"):
        read_split(reader.contract(), file.splits[0], received_at=datetime.now(UTC))


def test_find_files(tmp_path):
    names = [str(tmp_path / name) for name in ("a.csv", "b[1].csv")]
    for name in names:
        open(name, "w").close()
    assert find_files([names[1], str(tmp_path / "*.csv")]) == names[::-1]
    with pytest.raises(InvalidInput, match="no such file"):
        find_files([names[0], str(tmp_path / "*.json")])
    assert find_files([str(tmp_path)]) == names


def test_file_columns(reader):
    def columns(name, data):
        return file_columns(reader.write(name, data), FilesSpec(), scratch=reader.scratch)

    assert columns("a.jsonl", '{"a":1,"c":{"d":null},"e":[{"f":true}]}\n{"a":"x","c":null}\nbad') == [
        ("a", "integer|string"),
        ("c.d", "null"),
        ("e", "array"),
        ("e.f", "boolean"),
    ]
    assert columns("a.csv", "Sales\n\nid; preço;\n1;2,5;\n") == [("id", "text"), ("preço", "text")]


@pytest.mark.parametrize(("setting", "codec"), [("utf-16-le", "utf-16-be"), ("utf-16-be", "utf-16-le")])
def test_the_other_byte_order_is_refused(reader, setting, codec):
    contract = reader.contract(more=f"files: {{encoding: {setting}}}")
    with pytest.raises(InvalidInput, match=r"files\.encoding"):
        reader.plan("a.jsonl", f"{A}\n{B}\n".encode(codec), contract)
