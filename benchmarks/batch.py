"""The cost of a record in a run over files."""

from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.processes import Row, Usage, at_least, baseline, gate, micros_per_record, timed
from eventgate import load_contract


def one_statement(given: inputs.Input) -> Usage:
    store = given.path.with_suffix(".one.duckdb")
    usage = timed("-m", "benchmarks.one_statement", given.path, store)
    store.unlink()
    if int(usage.out) != given.accepted:
        raise RuntimeError(f"wrong count from one statement: {usage.out}")
    return usage


def measure(folder: Path, scale: float = 1.0) -> list[Row]:
    def write(name: str, records: int, **how: object) -> inputs.Input:
        return inputs.write(folder / f"{name}.jsonl", max(300, int(records * scale)), **how)

    usual, tiny = write("usual", 1_000_000), write("tiny", 0)
    wide, tiny_wide = write("wide", 250_000, make=inputs.wide), write("tiny-wide", 0, make=inputs.wide)
    ruled = inputs.ruled_contract(folder, load_contract("payments").text)
    cost = micros_per_record(
        {
            "baseline": (baseline, usual, tiny),
            "gate": (gate, usual, tiny),
            "rules": (partial(gate, contract=ruled), usual, tiny),
            "invalid": (gate, write("invalid", 1_000_000, mix=inputs.half_invalid), tiny),
            "one event": (gate, write("hot", 1_000_000, mix=inputs.half_one_event), tiny),
            "statement": (one_statement, usual, tiny),
            "wide baseline": (partial(baseline, module="per_record_wide"), wide, tiny_wide),
            "wide": (partial(gate, contract=inputs.wide_contract(folder)), wide, tiny_wide),
        }
    )

    def at_most(what: str, name: str) -> Row:
        ratio = cost[name] / cost["gate"]
        return what, f"{ratio:.2f}x the usual cost ({cost[name]:.1f} µs)", "at most 3x", ratio <= 3

    lost = 1 - cost["gate"] / cost["rules"]
    return [
        at_least("`payments`, against the per-record Beam pipeline", cost["gate"], cost["baseline"], 12),
        at_least("30 fields, against a per-record Beam pipeline", cost["wide"], cost["wide baseline"], 8),
        at_most("half of the records invalid", "invalid"),
        at_most("half of the records one event id", "one event"),
        (
            "ten rules and a million-key lookup",
            f"{lost:.0%} of throughput ({cost['rules']:.1f} µs)",
            "at most 40%",
            lost <= 0.4,
        ),
        at_least("against one DuckDB statement, which keeps no evidence", cost["gate"], cost["statement"], None),
    ]
