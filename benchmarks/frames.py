"""`eventgate.gate` on data frames, against `eventgate run` on the same rows as Parquet."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import pyarrow.json
import pyarrow.parquet

from benchmarks import inputs
from benchmarks.inputs import Input
from benchmarks.processes import ROOT, Row, Usage, at_least, gate, micros_per_record, timed

FRAMES = ROOT / ".tools/frames"
LIBRARIES = ("pandas", "Polars", "Arrow")


def measure(folder: Path, scale: float = 1.0) -> list[Row]:
    if not (FRAMES / "installed").exists():
        raise RuntimeError("pandas and Polars are not installed; run `make neighbours`")
    given = _as_parquet(inputs.write(folder / "payments.jsonl", max(2000, int(1_000_000 * scale))))
    tiny = _as_parquet(inputs.write(folder / "tiny.jsonl", 300))
    contenders = {library: (partial(_in_memory, library), given, tiny) for library in LIBRARIES}
    cost = micros_per_record(contenders | {"run": (gate, given, tiny)})
    return [at_least(f"`eventgate.gate` on {name}, against `run`", cost[name], cost["run"], 1) for name in LIBRARIES]


def _as_parquet(lines: Input) -> Input:
    path = lines.path.with_suffix(".parquet")
    pyarrow.parquet.write_table(pyarrow.json.read_json(lines.path), path)
    return lines._replace(path=path)


def _in_memory(library: str, given: Input) -> Usage:
    """The CPU time of the call alone, since the frame is there before it."""
    usage = timed("-m", "benchmarks.frames", library, given.path)
    cpu, *counts = json.loads(usage.out)
    if counts != [given.accepted, given.duplicates, given.rejected]:
        raise RuntimeError(f"wrong counts from {library} for {given}: {counts}")
    return usage._replace(cpu=cpu)


def _gate_a_frame(library: str, path: str) -> None:
    sys.path.append(str(FRAMES))
    import pandas
    import polars

    import eventgate

    read = {"pandas": pandas.read_parquet, "Polars": polars.read_parquet, "Arrow": pyarrow.parquet.read_table}
    frame, started = read[library](path), time.process_time()
    gated = eventgate.gate(frame, "payments")
    print(json.dumps([time.process_time() - started, *map(len, (gated.accepted, gated.duplicates, gated.rejections))]))


if __name__ == "__main__":
    _gate_a_frame(*sys.argv[1:])
