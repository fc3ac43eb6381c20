import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eventgate.checking.checks import check
from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import plan_file, read_split
from eventgate.loading import load_contract
from eventgate_ops.authoring.infer import infer_contract
from tests import till_export
from tests.eventgate_ops.authoring.importing.test_avro import ORDER, RECORD


def values_under(contract, path):
    """The file's values. The draft has to accept every record of the file that it was drafted from."""
    (split,) = plan_file(contract, str(path), scratch=str(Path(path).parent / "scratch")).splits
    checked = check(contract, read_split(contract, split, received_at=datetime.now(UTC))).sort_by("record_id")
    assert checked["faults"].null_count == len(checked), contract.text
    return checked["values"].to_pylist()


@pytest.mark.parametrize(
    ("cells", "first", "doubt"),
    [
        (["007", "12"], "007", None),
        (["1" * 30, "2"], "1" * 30, None),
        (["12", "-3"], 12, None),
        ([" 12", "3 "], 12, None),
        (["0.14", "22777.10"], Decimal("0.14"), None),
        (["1.234,56", "7"], Decimal("1234.56"), None),
        (["1,234.56", "7"], Decimal("1234.56"), None),
        (["1.234", "2.500"], "1.234", "decimal separator"),
        (["1.5e-7", "2"], 1.5e-7, None),
        (["TRUE", "false"], True, None),
        (["2026-01-03", "2026-02-04"], date(2026, 1, 3), None),
        (["03/01/2026", "31/01/2026"], date(2026, 1, 3), None),
        (["03/01/2026", "01/31/2026"], date(2026, 3, 1), None),
        (["03/01/2026", "04/01/2026"], "03/01/2026", "day or the month"),
        (["01/01/2026", "02/02/2026"], "01/01/2026", "day or the month"),
        (["2026-01-03T01:00+01:00"], datetime(2026, 1, 3, tzinfo=UTC), None),
        (["31.01.2026 00:00"], datetime(2026, 1, 31, tzinfo=UTC), "time zone"),
        (["2026-01-03 00:00:00"], datetime(2026, 1, 3, tzinfo=UTC), "time zone"),
        ([",09", "12,5", "300"], Decimal("0.09"), None),
        (["3.0", "", "12.0"], 3, None),
        (["3.0", "12.0"], Decimal(3), None),
        (["t", "f"], True, None),
        (["F", "F"], "F", None),
        (["0.12345678901234567891", "1"], Decimal("0.12345678901234567891"), None),
        (["0,30000000000000004", "1,5"], 0.1 + 0.2, None),
        (["13.4.10", "14.1.11"], "13.4.10", None),
        (["3.10", "3.9", "3.11"], "3.10", "may be versions"),
        (["3.10", "3.9", "3.75"], Decimal("3.10"), None),
        (["3.10", "3.20"], Decimal("3.10"), None),
        (["2024.1.1", "2024.2.13"], "2024.1.1", "may be versions"),
        (["2024.01.01", "2024.02.13"], date(2024, 1, 1), None),
        (["25-Apr-01", "25-Apr-02", "25-Apr-03"], "25-Apr-01", "the year, the day"),
        (["01-Jan-18", "01-Jan-19", "01-Jan-20"], date(2018, 1, 1), None),
        (["01-Apr-25", "02-Apr-25", "03-Apr-25"], date(2025, 4, 1), None),
        (["03/01/2026"] * 99 + ["31/01/2026"], date(2026, 1, 3), "rule out {type: date, format: '%m/%d/%Y'}"),
        (["1.234"] * 99 + ["1.5"], Decimal("1.234"), "only a few values rule out"),
        (["2026-01-03 01:00:00.500 +0100"], datetime(2026, 1, 3, 0, 0, 0, 500_000, tzinfo=UTC), None),
        (["25/04/01", "25/04/30"], "25/04/01", "the year, the day"),
        (["31/01/99", "15/02/98"], date(1999, 1, 31), None),
        (["31/01/55", "15/02/98"], date(2055, 1, 31), "two digits"),
        (["45748", "45749"], 45748, "serial dates"),
        ([" Rio", " Faro"], "Rio", "begin with a space"),
        (["2026-01-03 00:00:00 UTC"], datetime(2026, 1, 3, tzinfo=UTC), None),
        (["2026-01-03T00:00:00.000000000Z"], datetime(2026, 1, 3, tzinfo=UTC), None),
        (["2026-01-03T00:00:00.000000999Z"], datetime(2026, 1, 3, tzinfo=UTC), "are cut"),
        (["$12.50", "3,10 €"], "$12.50", "plain numbers"),
        (["1", "2", "x"], "1", "67% of the values"),
        (["\\N", "3"], None, None),
        (["NA", "3"], "NA", "null_values"),
        (["", ""], None, "no sampled record"),
    ],
)
def test_the_type_of_a_csv_column(tmp_path, cells, first, doubt):
    path = tmp_path / "a.csv"
    path.write_text("id;v\n" + "".join(f"k{number};{cell}\n" for number, cell in enumerate(cells)))
    draft = infer_contract(str(path), FilesSpec())
    value = values_under(draft.contract, path)[0]["v"]
    assert (value, type(value)) == (first, type(first))
    assert [doubt in message for _, message in draft.doubts] == ([True] if doubt else [])
    assert all(f"# CHECK: {message}" in draft.contract.text for _, message in draft.doubts)


def test_a_windows_export(eventgate):
    Path("vendas-2026-01.csv").write_bytes("Relatório\r\nId;id;preço;;\r\n007;a;1.234,56;x;\r\n".encode("cp1252"))
    refused = eventgate("contract", "infer", "vendas-2026-01.csv")
    assert (refused.status, "--encoding windows-1252" in refused.err) == (2, True)
    args = ("contract", "infer", "vendas-2026-01.csv", "--encoding", "windows-1252", "--output", "v.yaml")
    assert eventgate(*args).status == 0
    contract = load_contract("v.yaml")
    assert (contract.name, contract.spec.unknown_fields) == ("vendas", "keep")
    assert values_under(contract, "vendas-2026-01.csv") == [
        {"Id": "007", "id_2": "a", "preco": Decimal("1234.56"), "column_4": "x"}
    ]
    assert "exists already" in eventgate(*args).err


def test_nested_json(eventgate):
    rows = [
        {"orderId": "a", "to": {"city": "Rio"}, "items": [{"price": 0.14}], "tags": ["x"], "_extra": 1},
        {"orderId": "b", "to": None, "items": [], "tags": [], "_extra": "x"},
    ]
    Path("a.json").write_text(json.dumps({"links": [{"next": 1}], "data": rows}))
    printed = eventgate("contract", "infer", "a.json", "--records-at", "data", "--json").json
    assert (printed["identity"], printed["sampledRecords"]) == (["orderId"], 2)
    assert [doubt["key"] for doubt in printed["doubts"]] == ["fields._extra"]
    Path("a.yaml").write_text(eventgate("contract", "infer", "a.json", "--records-at", "data").out)
    assert values_under(load_contract("a.yaml"), "a.json")[0] == {
        "orderId": "a",
        "to_city": "Rio",
        "items": [{"price": Decimal("0.14")}],
        "tags": ["x"],
        "source_extra": "1",
    }


def test_parquet_keeps_its_declared_types(tmp_path):
    row = {"id": 1, "price": Decimal("1.500"), "ratio": 2.0, "day": date(2026, 1, 3)}
    noon = datetime(2026, 7, 1, 12, tzinfo=UTC)
    pq.write_table(pa.Table.from_pylist([row | {"at": noon.replace(tzinfo=None)}]), tmp_path / "a.parquet")
    draft = infer_contract(str(tmp_path / "a.parquet"), FilesSpec(), timezone="Europe/London")
    assert values_under(draft.contract, tmp_path / "a.parquet") == [row | {"at": noon.replace(hour=11)}]
    assert draft.doubts == []


@pytest.mark.parametrize("by", [None, "state"])
def test_so_does_an_avro_file(tmp_path, by):
    with open(tmp_path / "a.avro", "wb") as file:
        fastavro.writer(file, ORDER, [RECORD, RECORD | {"id": 2, "state": "NO"}])
    draft = infer_contract(str(tmp_path / "a.avro"), FilesSpec(), by=by)
    assert (draft.trial.accepted, draft.contract.event_time.name) == (2, "at")
    first = values_under(draft.contract, tmp_path / "a.avro")[0]
    assert all(first[name] == RECORD[name] for name in ("id", "at", "day", "total", "lines", "tags"))


def test_an_identity_found_by_chance_is_a_doubt(tmp_path):
    (tmp_path / "a.csv").write_text("shop,day\na,2026-01-01\na,2026-01-02\nb,2026-01-01\nb,2026-01-01\n")
    draft = infer_contract(str(tmp_path / "a.csv"), FilesSpec())
    assert (draft.contract.spec.identity, [key for key, _ in draft.doubts]) == (["shop", "day"], ["identity"])


def test_the_identity_of_a_till_export(tmp_path):
    export, _ = till_export.write(tmp_path)
    draft = infer_contract(str(export), FilesSpec())
    assert draft.contract.spec.identity == ["ReceiptNo", "ArticleCode"]
    assert [key for key, _ in draft.doubts] == ["fields.SoldAt", "sample"]
    assert [reason.code for reason in draft.trial.reasons] == ["event-conflict"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n", [], "no record"),
        ("a,a\n1,2\n", [], "more than one column"),
        ("a\n1\n", ["--quote", "two"], "one character"),
        ("a\n1\n", ["--encoding", "klingon"], "not known"),
        ("a\n1\n", ["--delimiter", "ab"], "delimiter"),
        ("a\n1\n", ["--timezone", "Mars"], "not a time zone"),
    ],
)
def test_bad_input_is_one_line(eventgate, text, options, message):
    Path("a.csv").write_text(text)
    outcome = eventgate("contract", "infer", "a.csv", *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


keys = st.sampled_from(["a", "A", "a.b", "b", "", "null", "#: x\n", "<<", "é", "_run_id", "1", "it's", "\x85😀"])
scalars = st.sampled_from([None, True, 1, 10**30, 0.5, 1e300, "", "x", "1.50", " 2,5", "2026-01-03"])
nested = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=6)


@settings(max_examples=100)
@given(st.lists(st.dictionaries(keys, nested, max_size=4), min_size=1, max_size=3))
@example([{"": "2026-01-03"}])
def test_a_draft_accepts_the_records_that_it_came_from(tmp_path, rows):
    path = tmp_path / "a.jsonl"
    path.write_text("".join(json.dumps({"id": number} | row) + "\n" for number, row in enumerate(rows)))
    values = values_under(infer_contract(str(path), FilesSpec()).contract, path)
    assert [row["id"] for row in values] == list(range(len(rows)))


@settings(max_examples=50)
@given(
    st.lists(st.tuples(keys.filter(bool), st.dictionaries(keys, nested, max_size=3)), min_size=1, max_size=4),
    st.integers(1, 3),
)
def test_so_does_one_with_variants_at_any_depth(tmp_path, rows, depth):
    path = tmp_path / "a.jsonl"
    path.write_text("".join(json.dumps({"id": n, "type": type_} | row) + "\n" for n, (type_, row) in enumerate(rows)))
    draft = infer_contract(str(path), FilesSpec(), by="type", depth=depth)
    assert len(values_under(draft.contract, path)) == draft.trial.accepted == len(rows)
