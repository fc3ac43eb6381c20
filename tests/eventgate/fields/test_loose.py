from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventgate import InvalidInput
from eventgate.contract.identity import identity_change
from eventgate.support import native
from tests.eventgate.formats.files.conftest import Reader

MONEY, COMMA = "decimal, scale: 2", "decimal, scale: 2, decimal_separator: ',', thousands_separator: '.'"


def at(microsecond=0, second=0):
    return datetime(2026, 1, 1, 0, 0, second, microsecond, UTC)


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


def read(reader, keys, name, data):
    (outcome,) = reader.outcomes(name, data, reader.contract(f"id: {{type: string}}, v: {{type: {keys}}}"))
    return None if outcome == ["v-format"] else outcome[1]


@pytest.mark.parametrize("is_native", [True, False])
@pytest.mark.parametrize(
    ("keys", "taken", "refused"),
    [
        (
            "integer",
            {
                '"3"': 3,
                '"-3"': -3,
                '"0"': 0,
                "3.0": 3,
                "3e0": 3,
                "1.5e1": 15,
                '"10.00"': 10,
                "9007199254740992.0": 2**53,
            },
            ['"007"', '"+3"', "3.5", '""', '"."', "9007199254740993.0", "1e18", "1e999999999", "true"],
        ),
        (
            MONEY,
            {
                '".5"': "0.5",
                '"-.5"': "-0.5",
                '"5."': "5",
                '"5.500"': "5.5",
                '"1.25e2"': "125",
                "0.14": "0.14",
                "12": "12",
            },
            ['"5.501"', "0.125", '"1e-3"', '"-"', '"1,5"', '"1e40"', '"NaN"'],
        ),
        (COMMA, {'",09"': "0.09", '"1.000,500"': "1000.5", "1.500": "1.5", "15e-1": "1.5"}, ['".5"', '"1.5"', '","']),
        ("minor_units, scale: 2", {"12": 1200, '".5"': 50}, ["0.001"]),
        ("float", {'"1.5"': 1.5, '"1e-07"': 1e-7}, ['"NaN"', '"1e999"']),
        ("string", {"12": "12", "-" + "9" * 30: "-" + "9" * 30}, ["1.0", "true"]),
        ("boolean", {'"t"': True, '"No"': False, '"Y"': True, "0": False, '"1"': True, '"tRUE"': True}, ["2", '"on"']),
        (
            "timestamp",
            {'"2026-01-01 00:00:00 UTC"': at(), '"2026-01-01T00:00:00.250000000Z"': at(250_000)},
            ['"2026-01-01T00:00:00.0000001Z"', '"2026-01-01 00:00:00+01:00 UTC"', '"2026-01-01 00:00:00 CET"'],
        ),
        ("timestamp, format: epoch_s", {"1767225600.250000000": at(250_000)}, ["1767225600.2500000000001"]),
    ],
)
def test_only_a_loose_field_takes_these(reader, monkeypatch, is_native, keys, taken, refused):
    if not is_native:
        monkeypatch.setattr(native, "reader", None)

    def values(keys):
        return {text: read(reader, keys, "a.jsonl", f'{{"id": "a", "v": {text}}}') for text in (*taken, *refused)}

    expected = {text: Decimal(value) if keys.startswith("decimal") else value for text, value in taken.items()}
    assert values(f"{keys}, loose: true") == expected | dict.fromkeys(refused)
    assert set(values(keys).values()) == {None}


def test_csv_keeps_what_strict_takes_and_a_pattern_sees_what_was_sent(reader):
    assert read(reader, "integer, loose: true", "a.csv", "id,v\na,007\n") == 7
    patterned = "integer, loose: true, pattern: '[0-9]+'"
    assert [read(reader, patterned, "a.jsonl", f'{{"id": "a", "v": {text}}}') for text in ('"3"', "3e0")] == [3, None]


@pytest.mark.parametrize(
    ("keys", "text", "expected"),
    [
        ("precision: truncate", "2026-01-01T00:00:00.987654999Z", at(987_654)),
        ("precision: truncate", "2026-01-01 00:00:00 UTC", None),
        ("precision: truncate, format: '%d/%m/%Y %H:%M:%S.%f%z'", "01/01/2026 00:00:00.1234567+0000", at(123_456)),
        ("format: epoch_ns", "1767225601000001000", at(1, 1)),
        ("format: epoch_ns", "1767225601000001001", None),
        ("format: epoch_ns", "9" * 21, None),
        ("format: epoch_ns, precision: truncate", "1767225601000001999", at(1, 1)),
        ("format: epoch_ns, precision: truncate", "-1", datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC)),
        ("format: epoch_ms, precision: truncate", "1767225600000.0019", at(1)),
    ],
)
def test_what_is_finer_than_a_microsecond(reader, keys, text, expected):
    assert read(reader, f"timestamp, {keys}", "a.csv", f"id,v\na,{text}\n") == expected


@pytest.mark.parametrize(
    ("keys", "values", "expected"),
    [
        ("integer, loose: true", pa.array([3.0]), 3),
        ("integer, loose: true", pa.array([1e17]), None),
        ("decimal, scale: 2, loose: true", pa.array([0.5]), None),
        ("string, loose: true", pa.array([7]), "7"),
        ("timestamp, precision: truncate", pa.array([1767225600000001999], pa.timestamp("ns", "UTC")), at(1)),
    ],
)
def test_parquet(reader, keys, values, expected):
    pq.write_table(pa.table({"id": ["a"], "v": values}), data := pa.BufferOutputStream())
    assert read(reader, keys, "a.parquet", data.getvalue().to_pybytes()) == expected


def test_an_identity_may_become_loose_but_is_never_cut(reader):
    def identity(keys):
        return reader.contract(f"id: {{type: {keys}}}")

    assert identity_change(identity("integer"), identity("integer, loose: true")) is None
    # 3.000 was three thousand.
    assert identity_change(identity("integer, thousands_separator: ."), identity("integer, loose: true"))
    for keys, mistake in {
        "timestamp, precision: truncate": "two events could get one id",
        "integer, loose: true, thousands_separator: .": "set decimal_separator too",
        "date, loose: true": "does not apply",
    }.items():
        with pytest.raises(InvalidInput, match=mistake):
            identity(keys)
