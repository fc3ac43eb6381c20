"""What DuckDB and BigQuery each do for a store.

SQL given to them names tables and views as `{name}`, and parameters as `@name`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from eventgate.judging.tables import Table
from eventgate.store.capabilities import Capabilities
from eventgate.store.catalog import Catalog, Version
from eventgate.store.facts import FACTS
from eventgate.store.feed_views import feed_view_columns, feed_views, views_only_in
from eventgate.store.scope import Conditions, Scope, expand, narrowed
from eventgate.store.settled_tables import SETTLED_FORMAT
from eventgate.store.tables import FORMAT_VERSION
from eventgate.store.views import open_rejections_since, views
from eventgate.support.errors import InvalidInput
from eventgate.support.sql import SqlSyntax

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
_HEAD = "SELECT *, CURRENT_TIMESTAMP AS read_at FROM {store_head}"


class HeadMoved(Exception):
    """Another writer committed since the catalog was read. Nothing was written: judge again."""


class Relation(NamedTuple):
    """Rows that are in the database already, by the SQL that names them."""

    sql: str


@dataclass(frozen=True)
class Query:
    sql: str
    params: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, "pa.Table | pa.RecordBatchReader | Relation"] = field(default_factory=dict)
    """What the SQL reads as `{name}`."""
    scope: Scope = field(default_factory=Scope)
    catalog: Catalog | None = None
    """Saves reading it again for a scope."""
    holds_little: bool = False
    """It scans much and keeps little, so a store need not cache what it reads."""
    latest: bool = False
    """Within a reading, it sees later commits too, where leaving them out would cost a scan."""
    long_rows: bool = False
    """It gives payloads or users' values, so a store sizes the pieces by their bytes."""

    @property
    def repeatable(self) -> bool:
        """A reader among its tables can be read only once."""
        return not any(hasattr(rows, "read_next_batch") for rows in self.tables.values())


class StagedTable(NamedTuple):
    columns: Sequence[str]
    source: Any
    """What `Database.staged` gave."""


@dataclass(frozen=True)
class Transaction:
    before: Catalog
    after: Catalog
    rows: Mapping[str, StagedTable]
    statements: Sequence[Query]
    commit_id: str

    @property
    def earliest(self) -> datetime | None:
        """Commits are ordered by their times, even if the writers' clocks disagree."""
        return self.before.committed_at and self.before.committed_at + timedelta(microseconds=1)


class Database(ABC):
    """Runs the SQL of this package. No other code should hold one."""

    address: str
    project: str | None = None
    """In Google Cloud."""
    syntax: SqlSyntax
    capabilities: Capabilities

    @abstractmethod
    def relation(self, name: str) -> str:
        """The SQL name of one of the store's tables or views."""

    @abstractmethod
    def columns(self, name: str) -> dict[str, str] | None:
        """The columns of a table or view as they really are, with their SQL types. None if it is not there."""

    @abstractmethod
    def declared(self) -> dict[str, dict[str, str]]:
        """The SQL type of each column of every table and view, also of those that are not the store's."""

    @abstractmethod
    def table_names(self) -> list[str]: ...

    @abstractmethod
    def run_rows(self, query: Query) -> list[dict[str, Any]]: ...

    @abstractmethod
    def run_batches(self, query: Query) -> Iterator["pa.Table"]:
        """The result in pieces of bounded size; at least one, which may be empty."""

    @abstractmethod
    def create(self, catalog: Catalog) -> None:
        """Make the tables and views, with the head at 0. Safe to repeat and to race."""

    @abstractmethod
    def commit(self, transaction: Transaction) -> datetime:
        """Gives the commit's time, which is taken as late as can be. After HeadMoved the staged rows are unused."""

    @abstractmethod
    def repair(self, catalog: Catalog) -> None: ...

    def purge(self) -> None:  # noqa: B027
        """Where the database can see to it."""

    def record_view(self, action: str, actor: str, detail: str) -> bool:
        """Adds a row to `audit` without a commit. False where the database has no way to."""
        return False

    def estimate(self, query: Query) -> int | None:
        """The bytes that the query would read, where the database can tell."""
        return None

    def staged(self, rows: "pa.Table | pa.RecordBatchReader") -> AbstractContextManager[Any]:
        """Puts rows where a transaction can copy them from."""
        return nullcontext(rows)

    @abstractmethod
    def scratch(self, query: Query) -> AbstractContextManager[Relation]:
        """Keeps the result in the database, for `rows` and statements. On DuckDB, only within `alone`."""

    @abstractmethod
    def define(self, statement: str) -> None:
        """Runs DDL."""

    def connected(self) -> AbstractContextManager[object]:
        return nullcontext()

    @abstractmethod
    def reading(self) -> AbstractContextManager[object]: ...

    def alone(self) -> AbstractContextManager[object]:
        """Keeps other writers out, where the database can."""
        return nullcontext()

    def rows(self, sql: str, params: Mapping[str, Any] | None = None, **options: Any) -> list[dict[str, Any]]:
        """A small result. The options are those of Query."""
        return self.run_rows(Query(sql, params or {}, **options))

    def typed(
        self, kind: Callable[..., T], sql: str, params: Mapping[str, Any] | None = None, **options: Any
    ) -> list[T]:
        """`rows`, each given to `kind` by its column names."""
        return [kind(**row) for row in self.rows(sql, params, **options)]

    def count(self, sql: str, params: Mapping[str, Any] | None = None, **options: Any) -> Any:
        """The one value of a query."""
        ((value,),) = (row.values() for row in self.rows(sql, params, **options))
        return value

    def batches(self, sql: str, params: Mapping[str, Any] | None = None, **options: Any) -> Iterator["pa.Table"]:
        """A result of any size, in pieces that are not empty."""
        return filter(len, self.run_batches(Query(sql, params or {}, **options)))

    def arrow(self, sql: str, params: Mapping[str, Any] | None = None, **options: Any) -> "pa.Table":
        import pyarrow as pa

        return pa.concat_tables(self.run_batches(Query(sql, params or {}, **options)))

    def catalog(self) -> Catalog:
        with self.connected():
            if not self.columns("store_head") or not (heads := self.rows(_HEAD)):
                return Catalog()
            head = heads[0]
            if head["format_version"] > SETTLED_FORMAT:
                raise InvalidInput(f"{self.address} has store format {head['format_version']}; upgrade eventgate")
            rows = self.rows("SELECT * FROM {contracts} ORDER BY recorded_at") if head["head"] else []
        versions = tuple(Version.from_row(row) for row in rows if row["recorded_at"] <= head["recorded_at"])
        settled = head["format_version"] == SETTLED_FORMAT
        return Catalog(head["head"], head["commit_id"], head["recorded_at"], versions, head["read_at"], settled)

    def existing(self) -> Catalog:
        catalog = self.catalog()
        if not catalog.exists:
            raise InvalidInput(
                f"there is no store at {self.address}; check --store, or start one with `run` or `setup`"
            )
        return catalog

    def views(self, catalog: Catalog) -> dict[str, str]:
        return views(catalog, self.syntax, may_overlap=self.capabilities.may_overlap)

    def view_names(self, catalog: Catalog) -> list[str]:
        return [*self.views(catalog), *feed_view_columns(catalog.contract)]

    def _view_statements(self, catalog: Catalog, before: Catalog | None = None) -> list[str]:
        """`before` is the catalog that this one replaces. Its views would go on showing what no contract says."""
        queries = {name: expand(sql, self.relation) for name, sql in self.views(catalog).items()}
        queries |= feed_views(catalog, self.syntax, self.relation, may_overlap=self.capabilities.may_overlap)
        return [
            *(f"DROP VIEW IF EXISTS {self.relation(name)}" for name in views_only_in(before, catalog)),
            *(f"CREATE OR REPLACE VIEW {self.relation(name)} AS {sql}" for name, sql in queries.items()),
        ]

    def sql_of(self, query: Query) -> str:
        """The text that is sent for a query without Arrow tables."""
        return self._sql(query, {})

    def _sql(self, query: Query, given: Mapping[str, str], also: Conditions | None = None) -> str:
        """The query's SQL, with `given` for the names of its Arrow tables. Stored rows have to meet `also` too."""

        def conditions(table: Table) -> Iterator[str]:
            yield from query.scope.conditions(table, self.syntax)
            yield from also(table) if also else ()

        relation: Callable[[str], str] = self._readable
        if also or query.scope != Scope():
            catalog = query.catalog or self.existing()
            definitions = self.views(catalog)
            if query.scope.settled_at:
                definitions["open_rejections"] = open_rejections_since(self.syntax.time(query.scope.settled_at))
            relation = narrowed(catalog.tables, definitions, relation, conditions, given)
        return expand(query.sql, lambda name: given.get(name) or relation(name))

    def _readable(self, name: str) -> str:
        if (facts := FACTS.get(name)) and not self._has_facts_views():
            return f"({facts.sql(self.relation(facts.table.name), self.syntax)})"
        return self.relation(name)

    def _has_facts_views(self) -> bool:
        return False

    def _insert_sql(self, table: Table, columns: Sequence[str], source: str, time: str) -> str:
        values = {name: self.syntax.quote(name) for name in columns}
        values.setdefault(table.stamp, time)
        names = ", ".join(self.syntax.quote(name) for name in values)
        return f"INSERT INTO {self.relation(table.name)} ({names}) SELECT {', '.join(values.values())} FROM {source}"

    def _first_head_sql(self) -> str:
        from eventgate.checking.fingerprint import NAME

        return f"SELECT {FORMAT_VERSION} AS format_version, '{NAME}' AS fingerprint, 0 AS head"

    def _advance_sql(self, transaction: Transaction, time: str) -> str:
        head = transaction.before.head
        return (
            f"UPDATE {self.relation('store_head')} SET head = {head + 1}, commit_id = '{transaction.commit_id}', "
            f"recorded_at = {time} WHERE head = {head}"
        )

    def _column_sql(self, table: Table) -> dict[str, str]:
        return {
            name: f"{self.syntax.quote(name)} {type_.sql(self.syntax.dialect)}" for name, type_ in table.columns.items()
        }
