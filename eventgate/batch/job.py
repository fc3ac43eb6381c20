"""What a run over files is asked to do, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from eventgate.contract import Contract
from eventgate.judging.counts import Counts
from eventgate.store import Store
from eventgate.support.secret import NoSecret, read_secret


@dataclass(frozen=True)
class FileRun:
    contract: Contract
    store: Store
    run_id: str
    staging: str
    """A folder, local or gs://, of this run's own."""
    dry_run: bool = False
    shards: int | None = None
    attempt: int = 1
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    contract_read_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    envelope: bool = False
    """The files hold Pub/Sub messages."""

    @property
    def secret(self) -> NoSecret:
        return read_secret(self.contract.secret)


@dataclass(frozen=True)
class RunOutcome:
    counts: Counts
    loaded: Sequence[str]
    already_loaded: Sequence[str]
    examples: Sequence[dict[str, Any]]
    """The first few rejections: where each is, and why."""
    skipped: int
    """The records of logs that grew, which the store had."""
    repeated_loads: frozenset[str]
    """The hashes of the files that earlier runs loaded whole."""
    continued_loads: frozenset[str]
    """The hashes of the beginnings of logs that grew."""
    empty_fields: Sequence[str] = ()
    """The optional fields that no record had, which may be a mistake in a name or a path."""
    advice: Sequence[str] = ()
