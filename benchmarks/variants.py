"""What it costs to split the webhooks into twenty types, against the same events as one type."""

import json
from functools import partial
from pathlib import Path
from random import Random

import yaml

from benchmarks import inputs, webhooks
from benchmarks.processes import Row, gate, micros_per_record

TOPICS = [f"sale.step{number:02d}" for number in range(20)]
COMMON = ("eventId", "topic", "sent", "test")


def of_any_topic(number: int, cents: int) -> str:
    event = json.loads(webhooks.webhook(number, cents))
    return json.dumps(event | {"topic": Random(-number).choice(TOPICS)}, ensure_ascii=False)


def contracts() -> dict[str, dict]:
    single = yaml.safe_load(webhooks.CONTRACT)
    single["fields"]["topic"]["one_of"] = TOPICS
    common = {name: single["fields"][name] for name in COMMON} | {"topic": {"type": "string"}}
    own = {name: spec for name, spec in single["fields"].items() if name not in COMMON}

    def split(suffix: str) -> dict:
        cases = {
            topic: {"fields": {name + suffix.format(number): spec for name, spec in own.items()}}
            for number, topic in enumerate(TOPICS)
        }
        return single | {"fields": common, "variants": {"by": "topic", "cases": cases}}

    return {"single": single, "shared": split(""), "distinct": split("_{}")}


def measure(folder: Path, scale: float = 1.0) -> list[Row]:
    given = inputs.write(folder / "topics.jsonl", max(600, int(200_000 * scale)), inputs.resent, of_any_topic)
    tiny = inputs.write(folder / "tiny.jsonl", 300, inputs.resent, of_any_topic)
    contenders = {}
    for name, contract in contracts().items():
        (folder / f"{name}.yaml").write_text(json.dumps(contract))
        contenders[name] = (partial(gate, contract=folder / f"{name}.yaml"), given, tiny)
    cost = micros_per_record(contenders, rounds=5)

    def row(what: str, name: str, target: float | None) -> Row:
        ratio = cost[name] / cost["single"]
        measured = f"{ratio:.2f}x the single type ({cost[name]:.1f} µs against {cost['single']:.1f})"
        return what, measured, f"at most {target}x" if target else "", target and ratio <= target

    return [
        row("webhooks in 20 variants", "shared", 1.5),
        row("the same, where no two cases have a field of one name", "distinct", None),
    ]
