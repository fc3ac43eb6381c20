import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventgate.checking.checks import check, reasons_of
from eventgate.support.errors import InvalidInput


@pytest.mark.parametrize("split_bytes", [1, 1 << 20])
@pytest.mark.parametrize(
    ("files", "rows", "notes"),
    [
        ("", 'a,24" monitor,1\nb,27" or 32",1', ['24" monitor', '27" or 32"']),
        ("", 'a 7","two\nlines",1\nb, "x",1', ["two\nlines", ' "x"']),
        ("quote: none", 'a,"Open,1\nb,"Alone",1\nc,7",1', ['"Open', '"Alone"', '7"']),
        ('quote: "\'"', "a,'it''s, \"so\"\nthen',1", ['it\'s, "so"\nthen']),
        ("quote: þ", "a,þx,\nÿ¾þ,1", ["x,\nÿ¾"]),
        (
            "escape: \\",
            r'a,"\"big\", ""b\\",1' + "\nb,x\\,y\\\nz,1\nc,C:\\temp,1",
            ['"big", "b\\', "x,y\nz", "C:\\temp"],
        ),
        (r"escape: \, null_values: [\N]", r"a,\N,1", [None]),
        ("escape: '\"'", 'a,"x""y",1', ['x"y']),
    ],
)
def test_dialects(reader, files, rows, notes, split_bytes):
    contract = reader.contract(more=f"files: {{{files}}}")
    outcomes = reader.outcomes("a.csv", f"id,note,n\n{rows}\n", contract, split_bytes=split_bytes)
    assert [outcome[1] for outcome in outcomes] == notes


@settings(max_examples=150)
@given(
    st.lists(st.text("\"',\n\r\\ aé", min_size=1, max_size=6), max_size=5),
    st.sampled_from([{"doublequote": False}, {"quoting": csv.QUOTE_NONE}, {"quoting": csv.QUOTE_ALL}]),
    st.integers(1, 50),
)
def test_whatever_a_writer_with_an_escape_wrote_is_read_back(reader, notes, options, split_bytes):
    rows, text = [("a", note, n) for n, note in enumerate(notes)], io.StringIO()
    csv.writer(text, escapechar="\\", **options).writerows([("id", "note", "n"), *rows])
    contract = reader.contract(more="files: {escape: \\}")
    assert reader.outcomes("a.csv", text.getvalue(), contract, split_bytes=split_bytes) == rows


@pytest.mark.parametrize("data", ["a,x,1\n", "\ufeff\na;x;1", "a\tx\t1\n", "ID,note,n\na,x,1\n"])
def test_columns_stand_for_a_header(reader, data):
    assert reader.outcomes("a.csv", data, reader.contract(more="files: {columns: [id, note, n]}")) == [("a", "x", 1)]


def test_one_row_with_a_cell_too_many_is_not_taken_for_a_trailing_delimiter(reader):
    contract = reader.contract("id: {type: string}, name: {type: string}, note: {type: string, nullable: true}")
    assert reader.outcomes("a.csv", "id,name,note\na,Lda, Faro,\n", contract) == [["payload-syntax"]]


def test_a_rejection_names_the_cause_and_a_later_setting_reads_the_row(reader):
    data = 'id,note,n\nz,éé,1\na,"x\\"y",1\nb,x,1,2\n'.encode() + b"c,\xff,1\n"
    messages = [
        reasons_of(reader.contract(), int.from_bytes(bits, "little"))[0].message
        for bits in reader.checked("a.csv", data)["faults"].to_pylist()[1:]
    ]
    assert [word in one for word, one in zip(["quote", "cell for each", "encoding"], messages, strict=True)] == [
        True
    ] * 3
    assert "JSON" not in "".join(messages)
    later = check(reader.contract(more="files: {escape: \\}"), reader.records("a.csv", data))
    assert later["values"][1].as_py()["note"] == 'x"y'


@pytest.mark.parametrize(
    "files", ["quote: ab", "quote: ','", "escape: x, delimiter: x", "columns: [a, a]", "partitions: [x]"]
)
def test_mistakes(reader, files):
    with pytest.raises(InvalidInput, match=f"files.{files.partition(':')[0]}"):
        reader.contract(more=f"files: {{{files}}}")
