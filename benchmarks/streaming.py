"""The cost of a record in the streaming graph, at 5,000 messages a second and the default window and shards."""

import json
import pickle
from functools import partial
from pathlib import Path

from google.pubsub_v1.types import PubsubMessage

from benchmarks import inputs
from benchmarks.processes import Row, Usage, at_least, baseline, micros_per_record, timed

RATE, START = 5000, 1_800_000_000
MESSAGES = {1: 50_000, 10: 50_000, 100: 100_000, 1000: 600_000}
TARGETS = {1: 0.25, 1000: 4}


def published(path: Path, records: int) -> inputs.Input:
    given = inputs.write(path, max(1, records))
    lines, message = path.read_bytes().splitlines(), PubsubMessage.pb()
    seconds = []
    for first in range(0, len(lines), RATE):
        second = START + first // RATE
        numbered = enumerate(lines[first : first + RATE], 10**16 + first)
        seconds.append(
            (
                second,
                [
                    message(data=line, message_id=str(n), publish_time={"seconds": second}).SerializeToString()
                    for n, line in numbered
                ],
            )
        )
    path.with_suffix(".messages").write_bytes(pickle.dumps(seconds))
    return given


def graph(given: inputs.Input, arguments: tuple) -> Usage:
    usage = timed("-m", "benchmarks.streaming_graphs", given.path.with_suffix(".messages"), *arguments)
    if usage.out.split() != [str(given.accepted), str(given.rejected)]:
        raise RuntimeError(f"wrong counts for {given}: {usage.out}")
    return usage


def measure(folder: Path, scale: float = 1.0) -> list[Row]:
    # One message, so that the fixed cost of closing a window in each shard is not taken for start-up.
    tiny = published(folder / "tiny.jsonl", 0)
    sized = {
        bundle: published(folder / f"{bundle}.jsonl", int(records * scale)) for bundle, records in MESSAGES.items()
    }
    contenders = {
        str(bundle): (partial(graph, arguments=("gate", bundle)), given, tiny) for bundle, given in sized.items()
    }
    contenders["baseline"] = (baseline, sized[1000], tiny)
    contenders["stock"] = (
        partial(graph, arguments=("stock",)),
        published(folder / "stock.jsonl", int(10_000 * scale)),
        tiny,
    )
    cost = micros_per_record(contenders)
    rows = [
        at_least(
            f"streaming, bundles of {bundle:,}, against the batch baseline",
            cost[str(bundle)],
            cost["baseline"],
            TARGETS.get(bundle),
        )
        for bundle in MESSAGES
    ]
    rows.append(at_least("streaming, bundles of 1,000, against the stock graph", cost["1000"], cost["stock"], None))
    (state, memory), (last_state, last_memory) = json.loads(timed("-m", "benchmarks.long_stream").out)
    growth = f"state {last_state / state:.2f}x, memory {last_memory / memory:.2f}x"
    flat = max(last_state / state, last_memory / memory) <= 1.1
    return [*rows, ("a stream's tenth `--memory` against its second", growth, "flat (within 10%)", flat)]
