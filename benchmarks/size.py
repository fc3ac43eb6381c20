"""Time and memory against the size of the input and of the store. Draws docs/size.svg at full scale."""

import shutil
from pathlib import Path
from statistics import median

from benchmarks import inputs
from benchmarks.processes import ROOT, ROUNDS, Row, Usage, gate, timed

MILLIONS = (1, 2, 5, 10)
ENVELOPE = f'{{"records": [{{"recordId": "r", "payload": {inputs.payment(1, 1)}}}]}}'


def measure(folder: Path, scale: float = 1.0) -> list[Row]:
    tiny = inputs.write(folder / "tiny.jsonl", 300)
    start_up = median(gate(tiny).cpu for _ in range(ROUNDS))
    large = folder / "large.duckdb"
    usage = {}
    for millions in MILLIONS:
        given = inputs.write(folder / "sized.jsonl", int(millions * 1_000_000 * scale))
        runs = [gate(given, store=large)] if millions == MILLIONS[-1] else [gate(given) for _ in range(ROUNDS)]
        usage[millions] = sorted(runs)[len(runs) // 2]
    two = gate(given, workers=2)
    # Tops the store up to ten million events, since some of the records were duplicates or rejected.
    gate(inputs.write(folder / "more.jsonl", int(760_000 * scale), first=10**8), store=large)
    if scale == 1:
        _draw(usage, start_up)

    small, extra = inputs.write(folder / "small.jsonl", 10_000, first=10**9), []
    for _ in range(ROUNDS):
        extra.append(gate(small, store=Path(shutil.copy(large, folder / "copy.duckdb"))).cpu - gate(small).cpu)
    growth, peak = (usage[10].cpu - start_up) / (usage[1].cpu - start_up), max(usage[10].peak_bytes, two.peak_bytes)
    rows: list[Row] = [
        ("10 million records against 1 million", f"{growth:.1f}x the CPU time", "at most 12x", growth <= 12),
        (
            "memory for 10 million records",
            f"{usage[10].peak_bytes / 1e9:.2f} GB; {two.peak_bytes / 1e9:.2f} GB with two workers",
            "at most 2 GB",
            peak <= 2e9,
        ),
        (
            "two workers against one, 10 million records",
            f"{usage[10].wall / two.wall:.2f}x as fast, for {two.cpu / usage[10].cpu:.2f}x the CPU",
            "",
            None,
        ),
        (
            "10,000 records into 10 million events",
            f"{median(extra):.2f} CPU-s more than into none",
            "at most 1",
            median(extra) <= 1,
        ),
    ]
    for command in (["--help"], ["check"], ["status", "--store", large]):
        wall = median(
            timed("-m", "eventgate_ops", *command, stdin=ENVELOPE if command == ["check"] else "").wall
            for _ in range(5)
        )
        where = " on 10 million events" if command[0] == "status" else ""
        rows.append((f"`{command[0]}`{where}, start-up included", f"{wall:.2f} s", "under 1 s", wall < 1))
    return rows


def _draw(usage: dict[int, Usage], start_up: float) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.8), layout="constrained")
    series = {
        "CPU seconds, net of start-up": [one.cpu - start_up for one in usage.values()],
        "Peak memory, GB": [one.peak_bytes / 1e9 for one in usage.values()],
    }
    for axes, (title, values) in zip(figure.subplots(1, 2), series.items(), strict=True):
        axes.plot(list(usage), values, marker="o")
        axes.set(title=title, xlabel="million records", xlim=(0, None), ylim=(0, max(values) * 1.2))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/size.svg", metadata={"Date": None, "Creator": None})
