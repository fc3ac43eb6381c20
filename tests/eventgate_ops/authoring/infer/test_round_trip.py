"""Random typed tables, through three writers in each dialect, `infer` and `run`, and back."""

import csv
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pytest

from eventgate.contract.spec import FilesSpec
from eventgate.store import open_store
from eventgate_ops.authoring.infer import infer_contract
from eventgate_ops.ingest.files import run_files

PIECES = ["oak", "café", " ", ",", ";", "\t", "|", '"', "'", "\\", "\n", '24"', "NA"]
VALUES = {
    "count": lambda random: random.randint(-999, 30_000),
    "price": lambda random: Decimal(random.randint(-999, 999_999)).scaleb(-2),
    "weight": lambda random: Decimal(random.randint(1, 2_000_000)).scaleb(-3),
    "ratio": lambda random: random.random() * 10 ** random.randint(-8, 3),
    "paid": lambda random: random.random() < 0.5,
    "delivery": lambda random: date(2020, 1, 1) + timedelta(days=random.randint(0, 3000)),
    "timestamp": lambda random: datetime(2026, 1, 1, tzinfo=UTC) + timedelta(microseconds=random.randint(0, 10**13)),
    "remark": lambda random: "x" + "".join(random.choices(PIECES, k=random.randint(0, 3))),
}
QUOTINGS = {
    "minimal": {},
    "all": {"quoting": csv.QUOTE_ALL},
    "escaped": {"escapechar": "\\", "doublequote": False},
    "unquoted": {"escapechar": "\\", "quoting": csv.QUOTE_NONE},
    "single": {"quotechar": "'"},
}


def table(random):
    names, size = random.sample(sorted(VALUES), random.randint(1, len(VALUES))), random.choice([2, 5, 40])
    gaps = {name: random.choice([0, 0, 0.3]) for name in names}
    return [
        {"id": f"k{n}"} | {name: None if n and random.random() < gaps[name] else VALUES[name](random) for name in names}
        for n in range(size)
    ]


def by_csv(path, rows, delimiter, options):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, **options)
        writer.writerows([list(rows[0]), *(row.values() for row in rows)])


def as_pandas(path, rows, delimiter, options):
    """An index without a name, and floats for integers that have a gap."""
    floats = any(row.get("count", 0) is None for row in rows)
    rows = [
        {"": n} | row | ({"count": float(row["count"])} if floats and row["count"] is not None else {})
        for n, row in enumerate(rows)
    ]
    by_csv(path, rows, delimiter, options | {"lineterminator": "\n"})


def by_duckdb(path, rows, delimiter, options):
    quote = options.get("quotechar", '"')
    forced = options.get("quoting") == csv.QUOTE_ALL or "escapechar" in options  # it escapes only inside quotes
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'")
        connection.from_arrow(pa.Table.from_pylist(rows)).to_csv(
            str(path),
            sep=delimiter,
            quotechar=quote,
            escapechar=options.get("escapechar", quote),
            quoting="ALL" if forced else None,
        )


def reads_whole(path, delimiter, **options):
    with open(path, newline="") as file:
        try:
            return (
                len({len(row) for row in csv.reader(file, delimiter=delimiter, **options) if "".join(row).strip()}) == 1
            )
        except csv.Error:
            return False


@pytest.mark.parametrize("quoting", QUOTINGS)
@pytest.mark.parametrize("write", [by_csv, as_pandas, by_duckdb])
def test_every_row_and_value_comes_back(tmp_path, write, quoting):
    options = QUOTINGS[quoting]
    for number, delimiter in enumerate(",;\t|"):
        rows, path = table(Random(f"{write.__name__} {quoting} {number}")), tmp_path / f"t{number}.csv"
        write(path, rows, delimiter, options)
        draft, seen = infer_contract(str(path), FilesSpec()), path.read_text()
        if any("files." in doubt for key, doubt in draft.doubts if key == "sample"):
            # Another dialect has to read the file too. Then only the person can say.
            rivals = [{}, {"escapechar": "\\"}, {"quotechar": "'"}, {"quoting": csv.QUOTE_NONE}]
            assert sum(reads_whole(path, delimiter, **one) for one in rivals) > 1, (seen, draft.doubts)
            quote = options.get("quotechar", '"')
            told = FilesSpec(quote=quote, escape=options.get("escapechar", quote))
            draft = infer_contract(str(path), told)
        weights = [str(row["weight"]) for row in rows if row.get("weight")]
        unclear = bool(weights) and all(re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text) for text in weights)
        assert [key for key, _ in draft.doubts] == ["fields.weight"] * unclear, (seen, draft.doubts)

        store = open_store(str(path.with_suffix(".duckdb")))
        run_files([str(path)], draft.contract, store, run_id="run-1")

        names = ", ".join(f'"{name}"' for name in rows[0])
        stored = store.database.rows(f"SELECT {names} FROM {{events}} ORDER BY _record_id")
        as_text = [row | {"weight": str(row["weight"])} if unclear and row["weight"] else row for row in rows]
        assert stored == as_text, (seen, draft.contract.text)
