"""`eventgate.gate`, held against `eventgate run`."""

import json
import subprocess
import sys
from collections import namedtuple
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventgate import InvalidInput, gate
from eventgate.in_memory import batches
from eventgate.loading import parse_contract
from tests import feeds, shipments
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.neighbours import python_with_frames
from tests.support import ROOT, payment, write_lines

ORDERS = ROOT / "templates/contracts/orders.yaml"
_OF_THIS_RUN = ("record_id", "received_at", "judged_at", "run_id", "source", "disputed")


def orders():
    """With resends, conflicts, warnings, and faults of fields, rules and a lookup."""
    return [
        {
            "order_id": f"O-{number % 50}" if number != 7 else None,
            "placed_at": datetime(2026, 1, 31, tzinfo=UTC),
            "currency": "EUR" if number % 11 else "eur",
            "amount": Decimal("-1.00" if number in (3, 55) else "40.00"),
            "paid": True,
            "customer": {"country": "XX" if number == 20 else "PT"},
            "items": [{"sku": "é", "quantity": int(number != 30)}] * (number % 2 == 0),
        }
        for number in range(60)
    ]


def _comparable(tables, counts):
    def rows(table):
        kept = [name for name in table.column_names if name.lstrip("_") not in _OF_THIS_RUN]
        return table.select(kept).to_pylist()

    return [
        *map(rows, tables),
        {key: value for key, value in counts.items() if key.endswith(("Records", "Events", "reasons", "Fields"))},
        set(counts),
    ]


def verdicts(gated):
    return _comparable((gated.accepted, gated.duplicates, gated.rejections), gated.counts)


def as_run(eventgate, file, contract):
    counts = eventgate("run", file, "--contract", contract, "--store", "run.duckdb", "--json").json
    with duckdb.connect("run.duckdb", read_only=True) as connection:
        names = ("events ORDER BY _record_id", "duplicates ORDER BY record_id", "rejections ORDER BY record_id")
        return _comparable([connection.sql(f"FROM {name}").to_arrow_table() for name in names], counts)


@pytest.fixture(params=[None, 700], ids=["one batch", "many"])
def _batch_size(request, monkeypatch):
    monkeypatch.setattr(batches, "SPLIT_BYTES", request.param or batches.SPLIT_BYTES)


@pytest.mark.usefixtures("_batch_size")
def test_an_arrow_table_gets_the_verdicts_of_a_run(eventgate):
    pq.write_table(table := pa.Table.from_pylist(orders()), "orders.parquet")
    expected = as_run(eventgate, "orders.parquet", ORDERS)
    assert all(expected) and len(expected[3]["reasons"]) > 5
    for given in (table, table.to_reader(7), table.to_batches()[0]):
        assert verdicts(gate(given, ORDERS)) == expected


def test_pandas_and_polars_do_too(tmp_path):
    tests = Path(__file__).with_name("with_frames.py")
    assert " passed" in python_with_frames("-m", "pytest", "-q", f"--basetemp={tmp_path}/tests", tests)


@pytest.mark.usefixtures("_batch_size")
def test_bytes_of_several_types_of_event_do_too(eventgate):
    kinds = (feeds.paid, feeds.signup, feeds.voucher, feeds.refund)
    lines = [b"not JSON", *(kinds[number % 4](f"e{number % 28}") for number in range(40)), feeds.voucher("e0")]
    assert verdicts(gate(iter(lines), feeds.SHOP)) == as_run(eventgate, write_lines(Path("a.jsonl"), lines), feeds.SHOP)


def test_a_record_id_is_its_position():
    row, time = json.loads(payment("A")), datetime(2026, 1, 1, tzinfo=UTC)
    named = namedtuple("Payment", row)(**row)
    gated = gate([{"eventId": {1}}, row | {"amount": Decimal("1.00")}, payment("A").decode(), named], received_at=time)
    assert gated.accepted.select(["_record_id", "_received_at"]).to_pylist() == [
        {"_record_id": "00000000001", "_received_at": time}
    ]
    assert list(map(int, gated.duplicates["record_id"].to_pylist())) == [2, 3]
    assert gated.rejections["reasons"].to_pylist() == [["payload-syntax"]] and not gated.counts["durablyStored"]


@pytest.mark.parametrize("format_", ["avro", "protobuf"])
def test_bytes_are_messages_and_the_rest_is_decoded(tmp_path, format_):
    contract, event = shipments.contract_file(tmp_path, format_), shipments.shipment(1)
    gated = gate([shipments.WRITERS[format_](event), event, b"\xff"], contract)
    assert [len(table) for table in (gated.accepted, gated.duplicates, gated.rejections)] == [1, 1, 1]
    assert gate(pa.Table.from_pylist([event]), contract).accepted["_fingerprint"] == gated.accepted["_fingerprint"]


def test_personal_data_is_protected_as_in_a_store(monkeypatch):
    contract = parse_contract(PROTECTED)
    with pytest.raises(InvalidInput, match="EVENTGATE_SECRET"):
        gate([], contract)
    monkeypatch.setenv("EVENTGATE_SECRET", SECRET)
    gated = gate([customer("A", card="4111111111", note="private"), customer("B", amount="x")], contract)
    shown = repr([gated.accepted.to_pylist(), gated.rejections.to_pylist()])
    assert len(gated.accepted) == len(gated.rejections) == 1
    assert not any(value in shown for value in ("ada@", "4111111111", "private"))


@pytest.mark.parametrize("nothing", [[], pa.table({}), pa.Table.from_pylist([json.loads(payment("A"))]).slice(0, 0)])
def test_no_records_give_empty_tables(nothing):
    gated = gate(nothing)
    assert gated.counts["inputRecords"] == len(gated.accepted) == 0 and "cents" in gated.accepted.column_names


@pytest.mark.parametrize(
    ("given", "error", "cause"),
    [
        ("payments.csv", TypeError, "not str"),
        ({"eventId": "A"}, TypeError, "not dict"),
        ([payment("A"), 7], TypeError, "record 1 is of type int"),
        (pa.table({"eventId": ["A"]}), InvalidInput, "required column absent: 'amount'"),
    ],
)
def test_the_callers_mistakes_are_no_rejections(given, error, cause):
    with pytest.raises(error, match=cause):
        gate(given)


def test_it_imports_neither_beam_nor_a_store():
    source = "import eventgate, sys; eventgate.gate([{}]); print({'apache_beam', 'eventgate.store'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", source], cwd=ROOT) == b"set()\n"
