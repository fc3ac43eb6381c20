"""A stream's counts, for Prometheus. Labels come from the contract, and never from a record."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, start_http_server

from eventgate.judging.counts import Counts
from eventgate.support.errors import InvalidInput

_OUTCOMES = {"accepted": "accepted", "duplicate": "duplicates", "rejected": "rejected", "redelivered": "redelivered"}


class StreamMetrics:
    """Since the process began. A record is counted once its window is committed."""

    def __init__(self, contract_name: str) -> None:
        self._registry, self._contract_name = CollectorRegistry(), contract_name
        ProcessCollector(registry=self._registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"eventgate_{name}", meaning, ["contract", *labels], registry=self._registry)

        self._received = counter("received", "Records received.").labels(contract_name)
        records = counter("records", "Records by their first verdict.", "verdict")
        self._records = {count: records.labels(contract_name, verdict) for verdict, count in _OUTCOMES.items()}
        self._reasons = counter("reasons", "Rejected records by reason. One record can have several.", "reason")
        self._windows = counter("windows", "Windows committed.").labels(contract_name)
        self._failures = counter("commit_failures", "Commits that failed and were tried again.").labels(contract_name)
        self._committed_at = Gauge(
            "eventgate_last_commit_timestamp_seconds",
            "When the last window was committed; 0 before the first.",
            ["contract"],
            registry=self._registry,
        ).labels(contract_name)

    def count_window(self, counts: Counts) -> None:
        self._received.inc(counts.received)
        for name, counter in self._records.items():
            counter.inc(getattr(counts, name))
        for code, records in counts.reasons.items():
            self._reasons.labels(self._contract_name, code).inc(records)
        self._committed_at.set_to_current_time()
        self._windows.inc()

    def count_failure(self) -> None:
        self._failures.inc()

    @contextmanager
    def served_at(self, address: str) -> Iterator[None]:
        """`address` is a port on loopback, or `host:port`."""
        match = re.fullmatch(r"(?:\[([^\]]+)\]:|([^:]+):)?([0-9]{1,5})", address)
        if not match or not 0 < int(match[3]) < 65536:
            raise InvalidInput("--metrics-port takes a port from 1 to 65535, or a host and one, as in 0.0.0.0:9464")
        try:
            server, _ = start_http_server(int(match[3]), match[1] or match[2] or "127.0.0.1", self._registry)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidInput(f"--metrics-port: cannot listen on {address} ({cause}); choose another") from error
        try:
            yield
        finally:
            server.shutdown()
            server.server_close()
