"""What it costs to hash two fields of the webhooks, and to seal their unknown keys and staged records."""

import json
import os
import secrets
from functools import partial
from pathlib import Path

import yaml

from benchmarks import inputs, webhooks
from benchmarks.processes import Row, gate, micros_per_record


def measure(folder: Path, scale: float = 1.0) -> list[Row]:
    given = inputs.write(folder / "webhooks.jsonl", max(600, int(200_000 * scale)), inputs.resent, webhooks.webhook)
    tiny = inputs.write(folder / "tiny.jsonl", 300, inputs.resent, webhooks.webhook)
    os.environ["EVENTGATE_BENCHMARK_SECRET"] = secrets.token_hex(32)
    protected = yaml.safe_load(webhooks.CONTRACT) | {"secret": "env:EVENTGATE_BENCHMARK_SECRET"}
    for name in ("account", "email"):
        protected["fields"][name]["protect"] = "hash"
    contenders = {}
    for name, text in {"plain": webhooks.CONTRACT, "protected": json.dumps(protected)}.items():
        (folder / f"{name}.yaml").write_text(text)
        contenders[name] = (partial(gate, contract=folder / f"{name}.yaml"), given, tiny)
    cost = micros_per_record(contenders, rounds=5)
    lost = 1 - cost["plain"] / cost["protected"]
    measured = f"{lost:.0%} of the throughput ({cost['protected']:.1f} µs against {cost['plain']:.1f})"
    return [("two hashed fields and sealing, on webhooks", measured, "at most a third", lost <= 1 / 3)]
