from datetime import UTC, date, datetime
from decimal import Decimal

import yaml

from eventgate.loading import parse_contract
from eventgate.store import open_store
from eventgate.store.conversions import converted, lost

TEXT, WHOLE, CENTS, DAY = "type: string", "type: integer", "type: minor_units, scale: 2", "type: date"
TIME, LISBON = "type: timestamp", "type: timestamp, timezone: Europe/Lisbon"
COMMA = "type: decimal, scale: 2, decimal_separator: ',', thousands_separator: '.'"
LINES = "type: array, fields: {n: {type: integer}}"

# The old field, a value as SQL, the new field, and what it shows (None if the value is lost)
CASES = [
    (CENTS, "-5", "type: decimal, scale: 3", Decimal("-0.05")),
    (CENTS, "999999999999999999", TEXT, "9999999999999999.99"),
    (CENTS, "1250", "type: minor_units, scale: 1", 125),
    (CENTS, "1255", "type: minor_units, scale: 1", None),
    (CENTS, "999999999999999999", "type: minor_units, scale: 3", None),
    (CENTS, "1200", WHOLE, 12),
    (WHOLE, "12", CENTS, 1200),
    (WHOLE, "9007199254740993", "type: float", None),
    (WHOLE, "2", "type: boolean", None),
    (WHOLE, "1767225600", "type: timestamp, format: epoch_s", datetime(2026, 1, 1, tzinfo=UTC)),
    ("type: decimal, scale: 3", "CAST('1.5' AS NUMERIC)", TEXT, "1.500"),
    ("type: decimal, scale: 3", "CAST('1.005' AS NUMERIC)", CENTS, None),
    ("type: decimal, scale: 3", "CAST('100.5' AS NUMERIC)", "type: decimal, scale: 3, digits: 5", None),
    ("type: float", "1e-1", CENTS, 10),
    ("type: float", "25e-1", WHOLE, None),
    (TEXT, "'007'", WHOLE, None),
    (TEXT, "'9223372036854775808'", WHOLE, None),
    (TEXT, "'1.234,56'", COMMA, Decimal("1234.56")),
    (TEXT, "'12.34'", COMMA, None),
    (TEXT, "'-,5'", f"{COMMA}, loose: true", Decimal("-0.5")),
    (TEXT, "'N'", "type: boolean, loose: true", False),
    (TEXT, "'2026-01-01 10:00:00.000000000 UTC'", f"{TIME}, loose: true", datetime(2026, 1, 1, 10, tzinfo=UTC)),
    (WHOLE, "1767225600000000000", "type: timestamp, format: epoch_ns", datetime(2026, 1, 1, tzinfo=UTC)),
    (WHOLE, "1767225600000000001", "type: timestamp, format: epoch_ns", None),
    (TEXT, "'True'", "type: boolean", True),
    (TEXT, "'3/01/2026'", "type: date, format: [iso, '%d/%m/%Y']", date(2026, 1, 3)),
    (TEXT, "'03/01/2026'", "type: date, format: ['%m/%d/%Y', '%d/%m/%Y']", None),
    (TEXT, "'2026-02-30'", DAY, None),
    (TEXT, "'2026-01-01T11:00:00+01:00'", TIME, datetime(2026, 1, 1, 10, tzinfo=UTC)),
    (TEXT, "'2026-01-01T11:00:00.1234567Z'", TIME, None),
    (TEXT, "'2026-07-01 11:00:00'", LISBON, datetime(2026, 7, 1, 10, tzinfo=UTC)),
    (TEXT, "'2026-10-25 01:30:00'", LISBON, None),
    (TEXT, "'a'", "type: json", '"a"'),
    ("type: json", "'\"a\"'", TEXT, "a"),
    (DAY, "DATE '2026-07-01'", LISBON, datetime(2026, 6, 30, 23, tzinfo=UTC)),
    (LISBON, "@midnight", DAY, date(2026, 7, 1)),
    (TIME, "@midnight", DAY, None),
    (TIME, "@midnight", TEXT, "2026-06-30T23:00:00Z"),
    ("type: array, items: integer", "[2, 1]", "type: array, items: string", ["2", "1"]),
    ("type: array, items: string", "['1', 'x']", "type: array, items: integer", None),
    (LINES, "@lines", "type: array, fields: {n: {type: string}, m: {type: date}}", [{"n": "1", "m": None}]),
    (TEXT, "'a'", "type: array, items: string", None),
]


def field(keys):
    fields = {"id": {"type": "string"}, "x": yaml.safe_load(f"{{{keys}}}")}
    return parse_contract(yaml.safe_dump({"name": "c", "version": 1, "identity": "id", "fields": fields})).field("x")


def test_a_value_is_converted_exactly_or_not_at_all(address):
    store = open_store(address)
    if store.database.syntax.dialect == "duckdb":
        store.setup(parse_contract("{name: c, version: 1, identity: id, fields: {id: {type: string}}}"))
    syntax = store.database.syntax
    stored = {
        "@midnight": syntax.pick("TIMESTAMPTZ", "TIMESTAMP") + " '2026-06-30 23:00:00+00:00'",
        "@lines": syntax.pick("[struct_pack(n := 1)]", "[STRUCT(1 AS n)]"),
    }
    wrong = []
    for old, value, new, expected in CASES:
        pair = syntax, "a.x", field(old), field(new)
        source = f"(SELECT {stored.get(value, value)} AS x) AS a"
        (row,) = store.database.rows(f"SELECT {converted(*pair)} AS shown, {lost(*pair)} AS lost FROM {source}")
        if (None if row["shown"] == [] else row["shown"], row["lost"]) != (expected, expected is None):
            wrong.append((old, value, new, row))
    assert wrong == []
