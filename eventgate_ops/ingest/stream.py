"""The gate on one machine, without Beam: pull, judge, commit, acknowledge."""

import logging
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Any

import tenacity
from google.cloud import pubsub_v1

from eventgate.checking.rules.lookups import load_lookups
from eventgate.cloud.clients import failures_of
from eventgate.cloud.pubsub import full_name
from eventgate.cloud.subscriber import UnorderedSubscriber
from eventgate.contract.sizes import capacity
from eventgate.formats.records import attributes_json
from eventgate.judging.counts import Counts
from eventgate.store import Store
from eventgate.streaming.messages import micros_of, records_of
from eventgate.streaming.window import commit_window
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate_ops.ingest.stream_contract import StreamContract

MAX_BYTES = 128 << 20
_ACKS_PER_REQUEST = 1000
_DOLLARS_FOR_A_TIB, _LEAST_BILLED = 6.25, 100 << 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stream:
    contract: StreamContract
    store: Store
    subscription: str
    run_id: str
    window: timedelta
    max_messages: int
    """The flow-control limit. A window that reaches it closes early, since no more would be delivered."""
    until_idle: timedelta | None = None
    memory: timedelta | None = None
    retry_for: timedelta = timedelta(minutes=10)
    patience: timedelta = timedelta(seconds=30)
    """How much longer than `until_idle` to wait for a subscription that cannot be read."""

    def prepare(self) -> None:
        """Refuses a mistake in the settings, and makes the store ready. Call it before `run`."""
        full_name(self.subscription, "subscriptions")
        if self.memory is not None and not self.store.capabilities.may_overlap:
            raise InvalidInput("--memory is for a BigQuery store; DuckDB is searched whole, at no cost")
        self.store.catalog().secret(self.contract.latest)
        load_lookups(self.contract.latest)
        self.contract.as_of(self.store.setup(self.contract.latest))

    def daily_cost(self) -> str | None:
        """In words, where each window pays to search all history."""
        if self.memory is not None or not self.store.capabilities.bills_bytes:
            return None
        size = max(self.store.history.bytes_to_search(self.store.catalog()), _LEAST_BILLED)
        dollars = size * (timedelta(days=1) / self.window) / 2**40 * _DOLLARS_FOR_A_TIB
        return (
            f"Each window searches all history, about {size / 1e9:,.1f} GB today. At ${_DOLLARS_FOR_A_TIB} a TiB "
            f"that is ${dollars:,.2f} a day, or more if windows fill early, and it grows with the store. "
            "--memory 1h reads only recent days."
        )

    def run(
        self, stop: Event, on_window: Callable[[Counts], None], on_retry: Callable[[], None] = lambda: None
    ) -> Counts:
        """Runs until `stop` is set, then commits what it holds. A message is acknowledged only once it is durable."""
        total = Counts()
        with self._pulling() as (client, inbox, pull):
            while True:
                started = datetime.now(UTC)
                messages = self._collect(client, inbox, pull, stop)
                if messages:
                    counts = self._commit(messages, started, stop, on_retry)
                    _acknowledge(client, self.subscription, messages)
                    total += counts
                    on_window(counts)
                if stop.is_set():
                    return total

    @contextmanager
    def _pulling(self) -> Iterator[tuple[Any, "queue.SimpleQueue[Any]", Any]]:
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        flow = pubsub_v1.types.FlowControl(
            max_messages=self.max_messages,
            max_bytes=MAX_BYTES,
            max_lease_duration=(self.window + self.retry_for + timedelta(hours=1)).total_seconds(),
            min_duration_per_lease_extension=lease_seconds(self.max_messages),
            max_duration_per_lease_extension=lease_seconds(self.max_messages),
        )
        with failures_of(f"reading {self.subscription}"), UnorderedSubscriber() as client:
            pull = client.subscribe(self.subscription, inbox.put, flow)
            try:
                yield client, inbox, pull
            finally:
                if not pull.done():
                    pull.cancel()
                    pull.result()
            _give_back(client, self.subscription, [inbox.get() for _ in range(inbox.qsize())])

    def _collect(
        self, client: UnorderedSubscriber, inbox: "queue.SimpleQueue[Any]", pull: Any, stop: Event
    ) -> list[Any]:
        """One window's messages. It opens with the first of them."""
        messages: list[Any] = []
        size, quiet_since, closes = 0, time.monotonic(), float("inf")
        room = capacity(self.contract.latest, MAX_BYTES)
        while len(messages) < min(self.max_messages, room.records) and size < room.bytes and time.monotonic() < closes:
            try:
                message = inbox.get(timeout=0.05)
            except queue.Empty:
                if pull.done():
                    pull.result()
                if self._is_idle(client, timedelta(seconds=time.monotonic() - quiet_since), holding=bool(messages)):
                    stop.set()
                if stop.is_set():
                    break
                continue
            quiet_since = time.monotonic()
            closes = min(closes, quiet_since + (1 if stop.is_set() else self.window.total_seconds()))
            messages.append(message)
            size += message.size
        return messages

    def _is_idle(self, client: UnorderedSubscriber, quiet: timedelta, *, holding: bool) -> bool:
        """The client retries a failing pull for ever, and that silence is not an empty subscription."""
        if not self.until_idle or quiet <= self.until_idle:
            return False
        if (trouble := client.trouble()) and not holding and quiet > self.until_idle + self.patience:
            raise RunFailed(f"{self.subscription} may not be empty, since reading it keeps failing: {trouble}")
        return trouble is None

    def _commit(self, messages: Sequence[Any], started: datetime, stop: Event, on_retry: Callable[[], None]) -> Counts:
        rows = [(m.message_id, m.data, attributes_json(m.attributes), micros_of(m.publish_time)) for m in messages]
        records = records_of(rows, source=self.subscription, salt=f"{self.run_id} {started}")

        def note_failure(state: tenacity.RetryCallState) -> None:
            _log.warning("will try again: %s", state.outcome and state.outcome.exception())
            on_retry()

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RunFailed),
            wait=tenacity.wait_random_exponential(0.5, max=32),
            stop=tenacity.stop_after_delay(self.retry_for) | tenacity.stop_when_event_set(stop),
            sleep=stop.wait,  # type: ignore[arg-type]
            before_sleep=note_failure,
            reraise=True,
        )(commit_window, self.store, self.contract.as_of, records, self.run_id, started, self.memory)


def lease_seconds(max_messages: int) -> int:
    """A killed process keeps its messages from the next for this long, so it is no longer than a full window needs.

    The client renews a thousand leases a request, one request at a time, and may begin with a tenth of the time left.
    """
    return min(15 + max_messages // 500, 600)


def _acknowledge(client: Any, subscription: str, messages: Sequence[Any]) -> None:
    """By a request of its own: `Message.ack` only queues, and a queue can be lost when the stream stops."""
    for start in range(0, len(messages), _ACKS_PER_REQUEST):
        part = messages[start : start + _ACKS_PER_REQUEST]
        client.acknowledge(subscription=subscription, ack_ids=[message.ack_id for message in part])
        for message in part:
            message.drop()


def _give_back(client: Any, subscription: str, messages: Sequence[Any]) -> None:
    """Those that came after the last window, so that the next reader need not wait for their leases to end."""
    for start in range(0, len(messages), _ACKS_PER_REQUEST):
        ids = [message.ack_id for message in messages[start : start + _ACKS_PER_REQUEST]]
        client.modify_ack_deadline(subscription=subscription, ack_ids=ids, ack_deadline_seconds=0)
