"""A store, as the rest of the code sees it: commits, and named questions."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from eventgate.contract import Contract
from eventgate.store.catalog import Catalog
from eventgate.store.database import Database, HeadMoved, Query, StagedTable, Transaction
from eventgate.store.questions.arrival_times import ArrivalTimes
from eventgate.store.questions.audit import Audit
from eventgate.store.questions.events import Events
from eventgate.store.questions.impact import Migrations
from eventgate.store.questions.integrity import Integrity
from eventgate.store.questions.nearby import Nearby
from eventgate.store.questions.rejections import Rejections
from eventgate.store.questions.runs import Runs
from eventgate.store.questions.schema import Schema
from eventgate.store.questions.settled_state import SettledState
from eventgate.store.questions.settling import Settlings
from eventgate.store.questions.states import States
from eventgate.store.questions.traffic import Traffic
from eventgate.support import interrupts
from eventgate.support.errors import RunFailed

if TYPE_CHECKING:
    import pyarrow as pa

    from eventgate.store.questions.erasure import Erasure
    from eventgate.store.questions.evidence import Evidence
    from eventgate.store.questions.feed import Feed
    from eventgate.store.questions.groups import Groups
    from eventgate.store.questions.history import History
    from eventgate.store.questions.loads import Loads
    from eventgate.store.questions.unprotected import Unprotected

Arrow: TypeAlias = "pa.Table | pa.RecordBatchReader"
Rows: TypeAlias = "Arrow | list[dict[str, Any]]"
Statement = Query
"""A change to stored rows, which one of the questions drew up for `commit`."""
T = TypeVar("T")
_ATTEMPTS = 20


class Store:
    """Holds no connection between calls, so it can be pickled and shared. Failures are RunFailed."""

    def __init__(self, database: Database) -> None:
        """`database` takes SQL, and so is for this package and for tests alone."""
        self.database, self.address, self.capabilities = database, database.address, database.capabilities
        self.project = database.project
        self.arrival_times = ArrivalTimes(database)
        self.audit = Audit(database)
        self.events = Events(database)
        self.integrity = Integrity(database)
        self.migrations = Migrations(database)
        self.nearby = Nearby(database)
        self.rejections = Rejections(database)
        self.runs = Runs(database)
        self.schema = Schema(database)
        self.settled = SettledState(database)
        self.settlings = Settlings(database)
        self.states = States(database)
        self.traffic = Traffic(database)

    # These need Arrow, and commands such as `status` start faster without it.

    @property
    def erasure(self) -> "Erasure":
        from eventgate.store.questions.erasure import Erasure

        return Erasure(self.database)

    @property
    def evidence(self) -> "Evidence":
        from eventgate.store.questions.evidence import Evidence

        return Evidence(self.database)

    @property
    def feed(self) -> "Feed":
        from eventgate.store.questions.feed import Feed

        return Feed(self.database)

    @property
    def groups(self) -> "Groups":
        from eventgate.store.questions.groups import Groups

        return Groups(self.database)

    @property
    def history(self) -> "History":
        from eventgate.store.questions.history import History

        return History(self.database)

    @property
    def loads(self) -> "Loads":
        from eventgate.store.questions.loads import Loads

        return Loads(self.database)

    @property
    def unprotected(self) -> "Unprotected":
        from eventgate.store.questions.unprotected import Unprotected

        return Unprotected(self.database)

    def reading(self) -> AbstractContextManager[object]:
        """Questions within this see the store as of one commit. On DuckDB writers wait, so be brief."""
        return self.database.reading()

    def connected(self) -> AbstractContextManager[object]:
        """Questions within this share one connection. It is enough for a writer, whose commit notices any other."""
        return self.database.connected()

    def alone(self) -> AbstractContextManager[object]:
        """Keeps other writers waiting, where the database can."""
        return self.database.alone()

    def catalog(self) -> Catalog:
        """Read this before judging, and give it to `commit`."""
        return self.database.catalog()

    def existing(self) -> Catalog:
        """The catalog. Raises InvalidInput if there is no store."""
        return self.database.existing()

    def repeatable_now(self, catalog: Catalog) -> datetime:
        """A time that covers all that is stored, and that no commit still under way can be stamped before."""
        now, lag = catalog.read_at or datetime.now(UTC), self.capabilities.commit_lag
        times = [now]
        if lag:  # A Dataflow job writes outside commits, so while one may be writing, no time is safe.
            times = [now - lag, *(min(now, job.seen_at + job.remembers) for job in self.runs.dataflow_jobs())]
        return max(catalog.committed_at or now, *times)

    def repair(self, catalog: Catalog) -> None:
        """Add missing tables and columns, and replace the views."""
        self.database.repair(catalog)

    def purge(self) -> None:
        """Leave no overwritten value readable, but for `capabilities.purge_limit`."""
        self.database.purge()

    def setup(self, contract: Contract) -> Catalog:
        """Make the store ready for this contract. Safe to repeat."""

        def attempt(catalog: Catalog) -> None:
            after = catalog.admit(contract)
            if after is catalog:
                self.repair(catalog)
            else:
                self.commit(catalog, {}, after=after)

        self.transact(attempt)
        return self.catalog()

    def transact(self, attempt: Callable[[Catalog], T]) -> T:
        """Call `attempt`, which judges and commits, again whenever another writer got in first.

        Where the database can keep other writers waiting, it does for the second call, so that there is no third.
        """
        for failures in range(_ATTEMPTS):
            try:
                with self.alone() if failures else nullcontext():
                    return attempt(self.catalog())
            except HeadMoved:
                continue
        raise RunFailed(
            f"other writers changed {self.address} {_ATTEMPTS} times in a row; try again when it is quieter"
        )

    def commit(
        self,
        catalog: Catalog,
        rows: Mapping[str, Rows],
        *,
        after: Catalog | None = None,
        statements: Sequence[Statement] = (),
        untouched_since: Callable[[Catalog], bool] = lambda _: False,
        last: bool = False,
    ) -> datetime:
        """Append rows by table, whole or not at all. Raises HeadMoved if they rest on something that has changed.

        That is so after any other commit, unless `untouched_since` says that the commits after a catalog leave these
        rows right. Rows that lack their table's time stamp get the commit's, which is returned. Rows for `accepted`
        use the names of `Catalog.stored_as`. `after` is the catalog with any new contract version. After a command's
        `last` commit, Ctrl-C no longer keeps it from reporting.
        """
        after = after or catalog
        with interrupts.deferred(), ExitStack() as staging:
            if not catalog.exists:
                self.database.create(after)
            if after.versions != catalog.versions:
                self.schema.refuse_taken_views(catalog, after)
            staged = {
                name: StagedTable(data.schema.names, staging.enter_context(self.database.staged(data)))
                for name, data in _as_arrow(catalog, after, rows).items()
            }
            for _ in range(_ATTEMPTS):
                try:
                    time = self.database.commit(Transaction(catalog, after, staged, statements, uuid.uuid4().hex))
                except HeadMoved:
                    now = self.catalog()
                    same_tables = (len(now.versions), now.settled) == (len(catalog.versions), catalog.settled)
                    if not same_tables or (now.head != catalog.head and not untouched_since(catalog)):
                        raise
                    catalog, after = now, replace(now, versions=after.versions, settled=after.settled)
                else:
                    if last:
                        interrupts.too_late()
                    return time
        raise HeadMoved

    def record_view(self, action: str, actor: str, detail: str) -> None:
        """Audits a look at payloads."""
        if not self.database.record_view(action, actor, detail):
            self.append({"audit": [{"action": action, "actor": actor, "detail": detail}]})

    def append(self, rows: Mapping[str, Rows]) -> None:
        """Commit rows that rest on nothing in the store."""
        self.transact(lambda catalog: self.commit(catalog, rows, untouched_since=lambda _: True))


def _as_arrow(before: Catalog, after: Catalog, rows: Mapping[str, Rows]) -> dict[str, Arrow]:
    """With the new contract versions, and without empty tables."""
    import pyarrow as pa

    tables = {**rows, "contracts": [version.row() for version in after.versions[len(before.versions) :]]}
    for name, given in tables.items():
        if isinstance(given, list):
            tables[name] = pa.Table.from_pylist(given, after.tables[name].schema(stamped=False))
    return {name: data for name, data in tables.items() if not isinstance(data, pa.Table) or len(data)}
