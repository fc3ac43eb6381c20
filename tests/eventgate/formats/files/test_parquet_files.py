import gzip
import io
import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventgate.checking.checks import check, check_cells
from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import file_columns
from eventgate.formats.payloads.table_cells import table_cells
from eventgate.support.errors import InvalidInput

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)
WRONG = ["v-format"]
MONEY = "minor_units, scale: 2"


def parquet(table, **options):
    data = io.BytesIO()
    pq.write_table(table, data, **options)
    return data.getvalue()


def assert_table_agrees_with_its_json_form(reader, table, contract):
    records = reader.records("a.parquet", parquet(table), contract)
    ((_, form, cells),) = table_cells(contract, table)
    assert check_cells(contract, records, form, cells) == check(contract, records)


@pytest.mark.parametrize(
    ("spec", "column", "expected"),
    [
        (MONEY + ", decimal_separator: ','", pa.array([Decimal("22777.10")], pa.decimal128(38, 9)), 2277710),
        (MONEY, pa.array([Decimal(0)], pa.decimal256(76, 38)), 0),
        (MONEY, pa.array([Decimal("100")]), 10000),
        (MONEY, pa.array([Decimal("0.145")]), WRONG),
        (MONEY + ", numbers: true", pa.array([0.14]), WRONG),
        (MONEY, pa.array([14]), WRONG),
        (MONEY + ", numbers: true", pa.array([14]), 1400),
        (MONEY, pa.array(["0.14"]).dictionary_encode(), 14),
        ("integer", pa.array([7], pa.uint64()), 7),
        ("integer", pa.array([2**63], pa.uint64()), WRONG),
        ("float", pa.array([0.1], pa.float32()), 0.1),
        ("float", pa.array([1e300]), 1e300),
        ("float", pa.array([float("nan")]), ["payload-syntax"]),
        ("json", pa.array([[1.0, float("-inf")]]), ["payload-syntax"]),
        ("boolean", pa.array([True]), True),
        ("string", pa.array([7]), WRONG),
        ("string", pa.array([b"\xff"]), WRONG),
        ("string", pa.array([None]), ["v-missing"]),
        ("string", pa.array(['"\0\n\u2028\\'], pa.large_string()), '"\0\n\u2028\\'),
        ("string", pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
        ("string", pa.array([time(9, 30)]), "09:30:00.000000"),
        ("date, format: '%d/%m/%Y'", pa.array([date(2026, 1, 3)]), date(2026, 1, 3)),
        ("timestamp", pa.array([NOON], pa.timestamp("ns", "Asia/Tokyo")), NOON),
        ("timestamp", pa.array([1], pa.timestamp("ns", "UTC")), WRONG),
        ("timestamp", pa.array([2**62], pa.timestamp("ms", "UTC")), WRONG),
        ("timestamp", pa.array([NOON], pa.timestamp("us")), WRONG),
        ("timestamp, timezone: Europe/London", pa.array([NOON], pa.timestamp("us")), NOON.replace(hour=11)),
        ("timestamp, format: epoch_s", pa.array([int(NOON.timestamp())]), NOON),
        ("json", pa.array(['{"a": 1.50}']), '{"a":1.50}'),
        ("json", pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), '[{"key":"a","value":1}]'),
        ("array, items: date", pa.array([[date(2026, 1, 3)]]), [date(2026, 1, 3)]),
        ("array, items: integer", pa.array([[1, None]]), ["v-missing"]),
        ("array, items: integer", pa.array([1]), WRONG),
    ],
)
def test_typed_values(reader, spec, column, expected):
    contract, table = (
        reader.contract(f"id: {{type: string}}, v: {{type: {spec}}}"),
        pa.table({"ID": ["a"], "v": column}),
    )
    rejected = isinstance(expected, list) and isinstance(expected[0], str)
    assert reader.outcomes("a.parquet", parquet(table), contract) == [expected if rejected else ("a", expected)]
    assert_table_agrees_with_its_json_form(reader, table, contract)


@pytest.mark.parametrize("unknown_fields", ["keep", "reject"])
def test_nested_rows_are_judged_as_json_is(reader, unknown_fields):
    contract = reader.contract(
        "id: {type: string}, to: {type: string, path: to.city}, zip: {type: string, path: to.zip, required: false},"
        "items: {type: array, nullable: true, fields: {sku: {type: string}}}",
        f"unknown_fields: {unknown_fields}",
    )
    rows = [
        {"id": "a", "to": {"city": "Rio"}, "items": []},
        {"id": "b", "to": None, "items": None},
        {"id": "c", "to": {"city": None}, "items": [{"sku": "x", "n": 1}, None]},
        {"id": "d", "to": {"city": "Rio"}, "items": [{"sku": "x", "n": 2}]},
    ]
    table, judged = pa.Table.from_pylist(rows), ["event_id", "fingerprint", "faults", "values", "extra"]
    as_json = reader.checked("a.json", json.dumps(rows), contract)
    as_parquet = reader.checked("a.parquet", parquet(table), contract)
    assert as_parquet.select(judged).to_pylist() == as_json.select(judged).to_pylist()
    assert list(map(json.loads, as_parquet["payload"].to_pylist())) == rows
    assert_table_agrees_with_its_json_form(reader, pa.concat_tables([table[1:], table[:3]]), contract)
    assert file_columns(reader.write("a.parquet", parquet(table)), FilesSpec(), scratch=reader.scratch) == [
        ("id", "string"),
        ("to.city", "string"),
        ("items", "array"),
        ("items.sku", "string"),
        ("items.n", "integer"),
    ]


def test_one_row_group_is_split(reader):
    data = gzip.compress(parquet(pa.table({"id": ["a"] * 9000, "note": ["x"] * 9000, "n": range(9000)})))
    assert len(reader.plan("part-0", data, split_bytes=1).splits) == 3
    records = reader.records("part-0", data, split_bytes=1)
    assert records == reader.records("part-0", data)
    assert (records["line"][-1].as_py(), records["payload"][-1].as_py()) == (9000, b'{"id":"a","note":"x","n":8999}')


def test_a_payload_that_is_no_row_is_a_rejection(reader):
    records = reader.records("a.parquet", parquet(pa.table({"id": ["a"] * 3, "note": ["x"] * 3, "n": [1] * 3})))
    damaged = records.set_column(1, "payload", pa.array([b"{", records["payload"][1].as_py(), b""]))
    assert check(reader.contract(), damaged)["event_id"].to_pylist() == [None, "a", None]


def test_a_file_that_cannot_be_the_contracts(reader):
    data = parquet(pa.table({"id": ["a"], "n": [1]}))
    with pytest.raises(InvalidInput, match="absent: 'note'"):
        reader.plan("a.parquet", data)
    for damaged in (data[:-20], b"", data[:4] + bytes(30) + data[34:]):
        with pytest.raises(InvalidInput, match="cut off or damaged"):
            reader.plan("a.parquet", damaged, reader.contract("id: {type: string}"))
