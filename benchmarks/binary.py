"""The cost of an Avro and of a Protobuf message in a run, against a per-record Beam pipeline on the same file."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.inputs import Input
from benchmarks.processes import ROOT, Contender, Row, Usage, at_least, baseline, gate, micros_per_record
from eventgate import load_contract

EXAMPLES = ROOT / "templates/contracts"
PAYLOADS = {
    "Avro": f"{{format: avro, schema: {json.dumps(str(EXAMPLES / 'shipments.avsc'))}}}",
    "Protobuf": f"{{format: protobuf, schema: {json.dumps(str(EXAMPLES / 'shipments.proto'))}}}",
}


def write_input(path: Path, contract: Path, records: int) -> Input:
    """With the schema beside it, for the baseline."""
    counts = path.with_suffix(".counts")
    if not counts.exists():
        command = [sys.executable, "-m", "eventgate_ops", "generate", "--envelope", "pubsub", "--json"]
        with path.open("wb") as file:
            command += ["--contract", str(contract), "--records", str(records)]
            counts.write_bytes(
                subprocess.run(command, cwd=ROOT, stdout=file, stderr=subprocess.PIPE, check=True).stderr
            )
    (schema,) = load_contract(contract).schemas.values()
    path.with_suffix(".desc" if schema.descriptors else ".avsc").write_bytes(schema.descriptors or schema.text.encode())
    found = json.loads(counts.read_text())
    return Input(path, found["acceptedEvents"], found["duplicateRecords"], found["quarantinedRecords"])


def _gate(contract: Path, given: Input) -> Usage:
    return gate(given, contract, "--envelope", "pubsub")


def measure(folder: Path, scale: float = 1.0) -> Iterator[Row]:
    text, theirs = (EXAMPLES / "shipments.yaml").read_text(), partial(baseline, module="per_record_shipments")
    contenders: dict[str, Contender] = {}
    for name, payload in PAYLOADS.items():
        contract = folder / f"{name}.yaml"
        contract.write_text(text.replace("{format: avro, schema: shipments.avsc}", payload))
        sizes = (max(600, int(200_000 * scale)), 300)
        given, tiny = (write_input(folder / f"{name}-{size}.jsonl", contract, size) for size in sizes)
        contenders |= {name: (partial(_gate, contract), given, tiny), f"{name} baseline": (theirs, given, tiny)}
    cost = micros_per_record(contenders)
    for name in PAYLOADS:
        yield at_least(f"{name} messages, against the per-record pipeline", cost[name], cost[f"{name} baseline"], 1)
