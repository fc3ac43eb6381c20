"""`reconcile` against datacompy on pandas: the same two CSV files, reading included, each in a process of its own."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

ROWS = 5_000_000
_PLANTED = 100
_CHUNK = 500_000

_PANDAS_PYTHON = Path(__file__).parents[1] / ".tools/pandas/bin/python"  # `make bench` installs it
_PANDAS = """
import json, sys
import datacompy, pandas

def read(path):
    frame = pandas.read_csv(path, dtype={"id": str, "currency": str, "reference": str})
    frame["occurred_at"] = pandas.to_datetime(frame["occurred_at"], format="ISO8601", utc=True)
    return frame

found = datacompy.PandasCompare(read(sys.argv[1]), read(sys.argv[2]), join_columns="id")
changed = len(found.intersect_rows) - int(found.count_matching_rows())
counts = {"missing": len(found.df1_unq_rows), "unexpected": len(found.df2_unq_rows), "changed": changed}
print(json.dumps({"counts": counts}))
"""


def measure(folder: Path, scale: float = 1.0) -> list[tuple[str, str, str, bool | None]]:
    """Rows of (what, measured, target, met). The targets are for the full size, so a smaller run meets none."""
    rows = max(int(ROWS * scale), 10 * _PLANTED)
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / "reconcile-source.csv", folder / "reconcile-target.csv"]
    try:
        _write(files[0], np.arange(rows), changed_below=0)
        _write(files[1], np.random.default_rng(1).permutation(rows) + _PLANTED, changed_below=2 * _PLANTED)
        flags = ["--contract", "trades", "--checkpoint", "bench", "--json"]
        seconds, peak = _timed([sys.executable, "-m", "eventgate_ops", "reconcile", *map(str, files), *flags], folder)
        their_seconds, their_peak = _timed([str(_PANDAS_PYTHON), "-c", _PANDAS, *map(str, files)], folder)
    finally:
        for file in files:
            file.unlink(missing_ok=True)
    full, what, share = rows >= ROWS, f"reconcile, {rows:,} rows a side", seconds / their_seconds
    return [
        (f"{what}: peak memory", f"{peak / 1e9:.2f} GB", "at most 2 GB", peak <= 2e9 if full else None),
        (
            f"{what}: time",
            f"{seconds:.1f} s, {share:.0%} of datacompy's",
            "at most 50%",
            share <= 0.5 if full else None,
        ),
        ("datacompy on pandas, the same files", f"{their_seconds:.1f} s, {their_peak / 1e9:.2f} GB", "", None),
    ]


def _write(path: Path, numbers: np.ndarray, *, changed_below: int) -> None:
    schema = pa.schema(dict.fromkeys(("id", "currency", "amount", "occurred_at", "reference"), pa.string()))
    with pyarrow.csv.CSVWriter(path, schema, write_options=pyarrow.csv.WriteOptions(quoting_style="none")) as writer:
        for start in range(0, len(numbers), _CHUNK):
            part = numbers[start : start + _CHUNK]
            text = pa.array(part).cast(pa.string())
            cents = pa.array(part * 7919 % 1_000_000 + (part < changed_below)).cast(pa.decimal128(20, 0))
            times = pa.array(1_767_225_600 + part // 2, pa.timestamp("s")).cast(pa.string())
            columns = [
                pc.binary_join_element_wise("T", pc.utf8_lpad(text, 9, "0"), ""),
                pa.array(["EUR", "USD", "GBP"]).take(part % 3),
                cents.view(pa.decimal128(20, 2)).cast(pa.string()),
                pc.binary_join_element_wise(pc.replace_substring(times, " ", "T"), "Z", ""),
                pc.if_else(part % 4 == 0, None, pc.binary_join_element_wise("ref-", text, "")),
            ]
            writer.write_table(pa.table(columns, schema))


def _timed(arguments: list[str], folder: Path) -> tuple[float, int]:
    """Seconds and peak resident bytes. A comparison that misses what was planted is no result."""
    output, peak = folder / "reconcile-result.json", 0
    with open(output, "wb") as file:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=file)
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - start
    counts = json.loads(output.read_text() or "{}").get("counts", {})
    if [counts.get(kind) for kind in ("missing", "unexpected", "changed")] != [_PLANTED] * 3:
        raise RuntimeError(f"expected {_PLANTED} differences of each kind; exit {process.returncode} with {counts}")
    return seconds, peak
