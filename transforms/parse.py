"""The step before the shuffle: finds each message's identity and sorts a bundle into pieces by shard and window."""

import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.transforms.window import GlobalWindow, GlobalWindows
from apache_beam.utils.windowed_value import create

from eventgate.contract import Contract
from eventgate.fields.time_text import FIRST, LAST
from eventgate.loading import load_contract
from eventgate.streaming.messages import Message, pack
from eventgate.streaming.routing import router
from eventgate.support.durations import Duration
from eventgate.support.errors import InvalidInput

from .counters import NAMESPACE
from .elements import Elements
from .settings import MAX_SHARDS, SHARDS, WINDOW, whole_milliseconds

Piece = tuple[int, bytes]

_FLUSH_MESSAGES, _FLUSH_BYTES = 50_000, 8 << 20
_LATEST = LAST - 10**15  # leaves room for a window's end
_GLOBAL = (GlobalWindow(),)


class Parse(beam.PTransform):
    """Splits messages into `main`, keyed by a stable hash of the event id, and `quarantine`, which has no identity.

    Both outputs hold opaque pieces for `GroupByEvent`. Only the identity is read here; the full check waits until a
    window closes, because a streaming bundle is too small for Arrow to pay. `received` is counted here. With
    `serialized`, bytes are whole Pub/Sub messages, as `ReadMessages` gives them. With `window=None` all of a bounded
    input is one window.
    """

    def __init__(
        self,
        contract: Contract | str,
        *,
        window: Duration | None = WINDOW,
        shards: int = SHARDS,
        serialized: bool = False,
    ) -> None:
        super().__init__()
        if not 1 <= shards <= MAX_SHARDS:
            raise InvalidInput(f"shards: {shards} is out of range; use 1 to {MAX_SHARDS}")
        length = None if window is None else whole_milliseconds(window)
        self._fn = _ParseFn(load_contract(contract), length, shards, serialized)

    def expand(self, messages: beam.PCollection) -> Any:
        # Fixed windows would drop late data, so the gate keeps its own within the global one.
        if not messages.windowing.is_default():
            messages = messages | "Global window" >> beam.WindowInto(GlobalWindows())
        parsed = messages | "Find identity" >> beam.ParDo(self._fn).with_outputs("quarantine", main="main")
        # Dataflow may give a Flatten's output the coder of its inputs, so they have to be the same.
        parsed.main.element_type = parsed.quarantine.element_type = beam.typehints.KV[int, bytes]
        return parsed


class _ParseFn(beam.DoFn):
    def __init__(self, contract: Contract, window: Any, shards: int, serialized: bool) -> None:
        self.contract, self.window, self.shards = contract, window, shards
        elements = Elements(contract)
        self.decode = elements.serialized_message if serialized else elements.message
        self.built_at = int(time.time() * 1000) * 1000
        self.received = Metrics.counter(NAMESPACE, "received")

    def setup(self) -> None:
        self.keys_of = router(self.contract)

    def start_bundle(self) -> None:
        self.messages: list[Message] = []
        self.size = 0

    def process(self, element: Any, windowed: Any = beam.DoFn.WindowedValueParam) -> Iterable[Any] | None:
        micros = windowed.timestamp_micros  # TimestampParam would build an object for each message
        # A bounded source may give no time at all.
        message = self.decode(element, micros if FIRST <= micros <= _LATEST else self.built_at)
        self.messages.append(message)
        self.size += len(message[0]) + len(message[1]) + len(message[2] or "")
        return self.finish_bundle() if self.size > _FLUSH_BYTES or len(self.messages) >= _FLUSH_MESSAGES else None

    def finish_bundle(self) -> list[Any]:
        messages = self.messages
        self.start_bundle()
        self.received.inc(len(messages))
        return list(self._pieces(messages)) if messages else []

    def _pieces(self, messages: list[Message]) -> Iterator[Any]:
        window, shards, crc = self.window, self.shards, zlib.crc32
        groups: defaultdict[tuple[int, int], list[Message]] = defaultdict(list)
        for message, key in zip(messages, self.keys_of(messages), strict=True):
            # Quarantine has negative numbers here. A redelivery has the same bytes, and so meets its first copy.
            shard = ~(crc(message[1]) % shards) if key is None else crc(key.encode(errors="replace")) % shards
            groups[shard, message[3] // window * window if window else self.built_at].append(message)
        for (shard, start), group in groups.items():
            end = start + (window or 1000)
            piece = (max(shard, ~shard), pack(start, end, group))
            # The window's last instant is never before its messages, so it makes none of them late.
            value = create(piece, end - 1000, _GLOBAL)
            yield beam.pvalue.TaggedOutput("quarantine", value) if shard < 0 else value
