"""The tests that need pandas and Polars. `test_gate.py` runs them in a process that has both."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from eventgate import InvalidInput, gate
from tests.eventgate.in_memory.test_gate import ORDERS, as_run, orders, verdicts

WIDE = """
name: wide
version: 1
identity: [id]
unknown_fields: keep
fields:
  id: {type: integer}
  kind: {type: string, one_of: [a, b]}
  on: {type: date, required: false}
  at: {type: timestamp}
  share: {type: float, required: false}
  tags: {type: array, items: string, required: false}
"""
TIME = datetime(2026, 1, 31, 10, tzinfo=UTC)
COLUMNS = {
    "id": [1, 1, 2, 3, 4],
    "kind": ["a", "a", "c", None, "b"],
    "on": [date(2026, 1, 1)] * 4 + [None],
    "at": [TIME] * 5,
    "share": [0.1, 0.1, None, 1.0, float("nan")],
    "tags": [["x"], ["x"], [], None, ["y", "z"]],
    "price": [Decimal("1.50")] * 5,
}


def saved(frame):
    (frame.write_parquet if isinstance(frame, pl.DataFrame) else frame.to_parquet)("frame.parquet")
    return "frame.parquet"


@pytest.mark.parametrize("make", [pa.Table.to_pandas, pl.from_arrow])
def test_nested_orders_get_the_verdicts_of_a_run(eventgate, make):
    frame = make(pa.Table.from_pylist(orders()))
    assert verdicts(gate(frame, ORDERS)) == as_run(eventgate, saved(frame), ORDERS)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS).astype({"kind": "category"}),
        pd.DataFrame(COLUMNS).convert_dtypes().set_index("id"),
        pl.DataFrame(COLUMNS, schema_overrides={"kind": pl.Categorical, "share": pl.Float32}),
        pl.DataFrame(COLUMNS, schema_overrides={"kind": pl.Enum(["a", "b", "c"])}).with_columns(raw=b"\xff", none=None),
    ],
)
def test_each_librarys_own_types_get_them_too(eventgate, tmp_path, frame):
    (contract := tmp_path / "wide.yaml").write_text(WIDE)
    gated = gate(frame, contract)
    assert verdicts(gated) == as_run(eventgate, saved(frame), contract)
    assert gated.counts["duplicateRecords"] == 1 and gated.counts["reasons"]["kind-value"] == 1


def test_the_row_numbers_of_a_filtered_frame_are_no_column():
    frame = pd.DataFrame({"eventId": list("ABCD"), "amount": "1.00", "currency": "EUR"}).iloc[[3, 0, 1]]
    assert gate(frame).accepted["eventId"].to_pylist() == list("DAB")


def test_a_column_of_mixed_types_is_named_without_its_values():
    frame = pd.DataFrame({"eventId": ["A", "B"], "amount": [7, "private"], "currency": "EUR"})
    with pytest.raises(InvalidInput, match=r"column amount.*to_dict") as refused:
        gate(frame)
    assert "private" not in str(refused.value)
    frame.loc[2] = ["C", float("nan"), "EUR"]
    advised = eval(re.search(r"pass (\S+ \S+) to", str(refused.value))[1], {"frame": frame})
    assert gate(advised).counts["reasons"] == {"amount-format": 3}


@pytest.mark.parametrize(
    "given", [pl.Series(["a"]), pd.Series(["a"]), pl.LazyFrame({"a": [1]})], ids=lambda one: type(one).__name__
)
def test_what_is_no_frame_is_refused(given):
    with pytest.raises(TypeError, match=type(given).__name__):
        gate(given)
