import csv
import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventgate.checking.checks import check
from eventgate.formats.payloads.csv_dialect import Dialect
from eventgate.formats.payloads.csv_text import columns_of, strict_columns
from eventgate.loading import parse_contract
from eventgate.support.errors import InvalidInput
from tests import till_export

BOTH = [("a", "é", 1), ("b", None, 2)]
CLEAN = "id,note,n\na,é,1\nb,,2\n"
SYNTAX = ["payload-syntax"]
quick = settings(max_examples=150)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").rstrip(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1\n", "1,\n").replace("2\n", "2,\n"),
        CLEAN.replace("n\n", "n,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Sales, "January\nid,7\n\n' + CLEAN.replace("1\n", "1\n\n  \n,,\n"),
        ' N ,"ID", "Note"\n"1","a","é"\n"2","b",""\n',
        gzip.compress(CLEAN.encode()),
    ],
)
def test_csv_as_people_save_it(reader, data):
    assert reader.outcomes("a.csv", data) == BOTH


@pytest.mark.parametrize(
    ("setting", "codec"), [("windows-1252", "cp1252"), ("utf-16", "utf-16-be"), ("utf-16", "utf-16-le")]
)
def test_a_declared_encoding_keeps_the_bytes_as_received(reader, setting, codec):
    contract = reader.contract(more=f"files: {{encoding: {setting}}}")
    data = ("\ufeff" * (setting == "utf-16") + CLEAN).encode(codec)
    assert reader.outcomes("a.csv", data, contract) == BOTH
    assert reader.records("a.csv", data, contract)["payload"][0].as_py() == "a,é,1".encode(codec)
    with pytest.raises(InvalidInput, match=r"files\.encoding"):
        reader.plan("a.csv", data)


def test_utf8_is_not_misread_under_a_legacy_setting(reader):
    with pytest.raises(InvalidInput, match="UTF-8 text, not windows-1252"):
        reader.plan("a.csv", CLEAN, reader.contract(more="files: {encoding: windows-1252}"))


def test_a_damaged_row_in_a_utf8_file_is_a_rejection(reader):
    assert reader.outcomes("a.csv", CLEAN.encode() + b"c,\xff,3\n") == [*BOTH, SYNTAX]


def test_a_legacy_file_is_refused_though_a_row_of_it_happens_to_be_utf8(reader):
    assert "茅".encode("gbk").decode() == "é"
    with pytest.raises(InvalidInput, match=r"files\.encoding"):
        reader.plan("a.csv", "id,note,n\na,茅,1\nb,北京,2\n".encode("gbk"))


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_a_mark_needs_its_setting(reader, codec):
    data = "id,note,n\na,x,1\n".encode(codec)
    with pytest.raises(InvalidInput, match=r"files\.encoding"):
        reader.plan("a.csv", data)
    assert reader.outcomes("a.csv", data, reader.contract(more=f"files: {{encoding: {codec}}}")) == [("a", "x", 1)]


def test_bytes_that_the_declared_encoding_lacks_name_the_setting(reader):
    with pytest.raises(InvalidInput, match=r"not windows-1252 text; set files\.encoding"):
        reader.plan("a.csv", b"id,note,n\na,\x81,1\n", reader.contract(more="files: {encoding: windows-1252}"))


@pytest.mark.parametrize("delimiter", "|§")
def test_another_delimiter_needs_the_setting(reader, delimiter):
    data = CLEAN.replace(",", delimiter)
    assert reader.outcomes("a.csv", data, reader.contract(more=f"files: {{delimiter: '{delimiter}'}}")) == BOTH
    with pytest.raises(InvalidInput, match=r"files\.delimiter"):
        reader.plan("a.csv", data)


@pytest.mark.parametrize(
    ("data", "message"),
    [("", "no header"), ("id,n\na,1", "absent: 'note'.*required: false"), ("id,note,n,n\n", "more than one column")],
)
def test_a_header_that_cannot_be_the_contracts(reader, data, message):
    with pytest.raises(InvalidInput, match=message):
        reader.plan("a.csv", data)


@pytest.mark.parametrize("split_bytes", [1, 9, 20, 1 << 20])
def test_a_quoted_newline_survives_any_split(reader, split_bytes):
    data = 'id,note,n\na,"one\r\n\nx,y,9\n""two""",1\nb,,2\n'
    assert reader.outcomes("a.csv", data, split_bytes=split_bytes) == [("a", 'one\r\n\nx,y,9\n"two"', 1), BOTH[1]]
    assert reader.records("a.csv", data, split_bytes=split_bytes)["line"].to_pylist() == [2, 6]


@pytest.mark.parametrize("split_bytes", [1, 1 << 20])
@pytest.mark.parametrize("row", ['s,"open,0', 's,"a"b,0', '"s,x,0', 's,x,"0', "s,x", "s,x,0,0"])
def test_a_stray_quote_rejects_its_row_and_swallows_no_other(reader, row, split_bytes):
    data = f'id,note,n\n{row}\na,é,1\nc,"x\ny",3\n{row}\nb,"",2\n'
    assert reader.outcomes("a.csv", data, split_bytes=split_bytes) == [
        SYNTAX,
        BOTH[0],
        ("c", "x\ny", 3),
        SYNTAX,
        BOTH[1],
    ]


def test_a_windows_export(reader):
    data = "Relatório de vendas\r\nid;preço;data\r\n007;1.234,56;03/01/2026\r\n".encode("cp1252")
    plain = reader.contract("id: {type: string}, preço: {type: decimal, scale: 2}, data: {type: date}")
    with pytest.raises(InvalidInput, match=r"files\.encoding.*decimal_separator.*thousands_separator.*format"):
        reader.plan("a.csv", data, plain)
    declared = reader.contract(
        "id: {type: string}, preço: {type: decimal, scale: 2, decimal_separator: ',', thousands_separator: '.'},"
        "data: {type: date, format: '%d/%m/%Y'}",
        "files: {encoding: windows-1252}",
    )
    assert reader.outcomes("a.csv", data, declared) == [("007", Decimal("1234.56"), date(2026, 1, 3))]


@pytest.mark.parametrize(
    ("spec", "text", "expected"),
    [
        *(("string", text, text) for text in ("007", "1234567890" * 3, "NA", "null", "None", "a\0b", "a\u2028b")),
        ("integer", "9223372036854775807", 2**63 - 1),
        ("integer", "9223372036854775808", None),
        ("minor_units, scale: 2", "0.14", 14),
        ("minor_units, scale: 2", "22777.10", 2277710),
        ("decimal, scale: 2", "22777.10", Decimal("22777.10")),
        ("timestamp", "2026-01-01T00:00:00.123456Z", datetime(2026, 1, 1, 0, 0, 0, 123456, UTC)),
        ("timestamp", "2026-01-01T00:00:00.1234567Z", None),
        ("timestamp", "2016-12-31T23:59:60Z", None),
        ("timestamp, format: '%Y-%m-%d %H:%M:%S', timezone: UTC", "2016-12-31 23:59:60", None),
        ("timestamp", "10000-01-01T00:00:00Z", None),
        ("timestamp", "9999-12-31T23:59:59-01:00", None),
        ("timestamp", "0001-01-01T00:00:00+01:00", None),
    ],
)
def test_values_are_exact_or_rejected(reader, spec, text, expected):
    contract = reader.contract(f"id: {{type: string}}, v: {{type: {spec}}}")
    outcome = ["v-format"] if expected is None else ("a", expected)
    line = json.dumps({"id": "a", "v": int(text) if spec == "integer" else text}, ensure_ascii=False)
    assert reader.outcomes("a.csv", f"id,v\na,{text}\n", contract) == [outcome]
    for count in (1, 300):  # enough rows for the native JSON reader too
        assert reader.outcomes("a.jsonl", f"{line}\n" * count, contract) == [outcome] * count


def test_null_values_replace_the_empty_cell(reader):
    contract = reader.contract(more="files: {null_values: [NA]}")
    assert reader.outcomes("a.csv", "id,note,n\na,NA,1\nb,,2\nc,x,\n", contract) == [
        ("a", None, 1),
        ("b", "", 2),
        ["n-missing"],
    ]


def test_names_that_differ_by_case_do_not_overwrite_each_other(reader):
    contract = reader.contract("id: {type: string}, Id: {type: string, column: other}")
    assert reader.outcomes("a.csv", "Id,id\nupper,lower\n", contract) == [("lower", "upper")]
    assert reader.outcomes("a.jsonl", '{"Id":"upper","id":"lower"}', contract) == [("lower", "upper")]
    with pytest.raises(InvalidInput, match="more than one column"):
        reader.plan("a.csv", "ID,iD\n1,2\n", contract)


def test_parts_of_an_identity_do_not_run_together(reader):
    contract = reader.contract("x: {type: string}, y: {type: string}", identity="[x, y]")
    checked = reader.checked("a.csv", "x,y\na|b,c\na,b|c\n", contract)
    assert checked["event_id"].to_pylist() == ['["a|b","c"]', '["a","b|c"]']


def test_unknown_columns_are_rejected_or_kept(reader):
    data = 'id,note,n,ID,\na,,1,"x""",\nb,,2,,y\n'
    assert reader.outcomes("a.csv", data) == [["payload-fields"]] * 2
    kept = reader.checked("a.csv", data, reader.contract(more="unknown_fields: keep"))
    assert list(map(json.loads, kept["extra"].to_pylist())) == [{"ID": 'x"'}, {"ID": None, "column_5": "y"}]


def test_paths_unnamed_columns_and_json_in_cells(reader):
    contract = reader.contract(
        "id: {type: string}, city: {type: string, path: to.city}, column_3: {type: integer},"
        "tags: {type: array, items: integer}, doc: {type: json}"
    )
    data = 'id,to.city,,tags,doc\na,Rio,3,"[1,2]","{""k"": 1}"\nb,Rio,3,1,{\n'
    assert reader.outcomes("a.csv", data, contract) == [
        ("a", "Rio", 3, [1, 2], '{"k":1}'),
        ["doc-format", "tags-format"],
    ]


def test_a_row_is_read_again_under_a_later_contract(reader):
    records = reader.records("a.csv", "n;id;note;size\n1;a;x;9\n")
    later = reader.contract("id: {type: string}, size: {type: integer}", "unknown_fields: keep")
    assert check(later, records)["values"].to_pylist() == [{"id": "a", "size": 9}]


pieces = st.sampled_from(['"', '""', ",", ",", "\n", "\r", "a", " ", "\0", "\ufeff", "\\", '"a,\n"', "long" * 5])
dialects = st.builds(Dialect, st.just(","), st.sampled_from(['"', '"', "", "a"]), st.sampled_from(["", "", "\\"]))


@quick
@given(st.lists(st.lists(pieces, max_size=7).map("".join), max_size=12), st.sampled_from([1, 2, 3, 101]), dialects)
def test_the_native_reader_agrees_with_the_strict_one(rows, width, dialect):
    rows = pa.array([row + "," * (99 * (width > 100)) for row in rows] + [None], pa.string())
    (native, bad), (strict, expected_bad) = columns_of(rows, width, dialect), strict_columns(rows, width, dialect)
    assert (native, bad.tolist()) == (strict, expected_bad.tolist())


@quick
@given(st.lists(pieces, max_size=40).map("".join), st.integers(1, 30), st.sampled_from(["", "escape: \\"]))
def test_rows_do_not_depend_on_the_split_size(reader, body, split_bytes, setting):
    data, contract = "id,note,n\n" + body, reader.contract(more=f"files: {{{setting}}}")
    assert reader.records("a.csv", data, contract, split_bytes=split_bytes) == reader.records("a.csv", data, contract)


@quick
@given(st.lists(st.text('",;\n\r\t aé\u2028', max_size=8), max_size=6), st.sampled_from(",;\t"), st.integers(1, 50))
def test_whatever_a_csv_writer_wrote_is_read_back(reader, notes, delimiter, split_bytes):
    rows, text = [("a", note or None, n) for n, note in enumerate(notes)], io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "note", "n"), *rows])
    assert reader.outcomes("a.csv", text.getvalue(), split_bytes=split_bytes) == rows


def test_a_till_export(reader):
    outcomes = reader.outcomes("tills.csv", till_export.TEXT, parse_contract(till_export.CONTRACT), split_bytes=500)
    assert len(outcomes) == 68
    assert [outcome for outcome in outcomes if isinstance(outcome, list)] == [["label-missing"]] * 2
    sold_at = datetime(2026, 7, 1, 8, 1, tzinfo=UTC)  # Lisbon is an hour ahead in summer
    assert outcomes[6] == ("7001", "311B", 'Ruler, 12" steel', 2, sold_at, Decimal("1.25"), "881.0", "Faro")
