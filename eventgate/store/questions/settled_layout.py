"""The columns and partitions of `settled_events` and `changes`, which follow the store's contract."""

import hashlib
import uuid
from dataclasses import dataclass, field
from datetime import date

from eventgate.contract.names import own_among, own_name
from eventgate.judging.tables import ACCEPTED, FLAG, TEXT, TIME
from eventgate.store.catalog import Catalog
from eventgate.store.database import Database
from eventgate.store.views import event_values, value_sql
from eventgate.support.column_types import ColumnType

MOST_PARTITIONS = 3900
"""One BigQuery statement may write 4,000. Past this the table goes by months, of which BigQuery has only 2,400."""
SET_ASIDE, _DRAFT = "_aside_", "_draft_"
_ADDED = {
    "settled_events": {"_disputed": FLAG, "_settled_at": TIME},
    "changes": {"_disputed": FLAG, "_settled_at": TIME, "_change": TEXT},
}


def leftovers(database: Database) -> list[str]:
    """The tables of a new layout that is under way, or was cut short."""
    return [name for name in database.table_names() if name.startswith((SET_ASIDE, _DRAFT))]


def is_interrupted(database: Database) -> bool:
    """Then some rows may be only in a table that was set aside."""
    return any(name.startswith(SET_ASIDE) for name in leftovers(database))


@dataclass(frozen=True)
class Layout:
    database: Database
    catalog: Catalog
    _taken_in: list[str] = field(default_factory=list)

    def columns(self, table: str) -> dict[str, ColumnType]:
        own = {one.column: one.column_type for one in self.catalog.contract.stored.fields}
        return {**own, **ACCEPTED.columns, **{self.own(name): type_ for name, type_ in _ADDED[table].items()}}

    def own(self, name: str) -> str:
        return own_name(name, {one.column.lower() for one in self.catalog.contract.stored.fields})

    @property
    def time_column(self) -> str:
        """By which `settled_events` is partitioned."""
        time = self.catalog.contract.event_time
        return self.database.syntax.quote(time.column) if time else "_received_at"

    @property
    def partition_of_row(self) -> str:
        """The day under which a row `a` of `accepted` is settled."""
        time = self.catalog.contract.event_time
        return f"DATE({value_sql(self.catalog, time, self.database.syntax) if time else 'a._received_at'})"

    @property
    def hash(self) -> str:
        parts = (event_values(self.catalog, self.database.syntax), self._declared("changes"), self.time_column)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def is_there(self) -> bool:
        """A settling that was killed may have left the tables in the layout of another version."""
        return not is_interrupted(self.database) and all(
            list(self.database.columns(name) or ()) == list(self.columns(name))
            for name in ("settled_events", "changes")
        )

    def values(self, event_id: str) -> str:
        """A select list of the columns of `events` but `_disputed`, from a row `a` of `accepted` that may be absent."""
        values = event_values(self.catalog, self.database.syntax) | {"_event_id": event_id}
        return ", ".join(f"{value} AS {name}" for name, value in values.items())

    def apply(self) -> frozenset[date] | None:
        """Makes both tables, or writes them again in this layout. Gives the partitions, or None for months.

        Values are read again from `accepted`, so that this is safe to repeat whatever layout it finds.
        """
        database = self.database
        days: frozenset[date] | None = frozenset()
        partitions = dict.fromkeys(("settled_events", "changes"), "")
        if database.capabilities.bills_bytes:
            sql = f"SELECT DISTINCT {self.partition_of_row} AS day FROM {{accepted}} AS a LIMIT {MOST_PARTITIONS + 2}"
            found = frozenset(filter(None, (row["day"] for row in database.rows(sql))))
            days = found if len(found) <= MOST_PARTITIONS else None
            partitions["settled_events"] = (
                f"PARTITION BY {self._partitioning(days)} CLUSTER BY {self._clustering(days)}"
            )
            partitions["changes"] = f"PARTITION BY TIMESTAMP_TRUNC({self.own('_settled_at')}, HOUR)"
        for table, partitioning in partitions.items():
            self._rewrite(table, partitioning)
        return days

    def _rewrite(self, table: str, partitioning: str) -> None:
        """By way of a draft, since BigQuery replaces a table only by one with the same partitions.

        No transaction can hold this, and a rival may commit meanwhile. So the old table is only set aside. It goes when
        this settling has committed, and otherwise the next one takes in its rows.
        """
        database, columns, mark = self.database, ", ".join(self._declared(table)), uuid.uuid4().hex
        present = database.columns(table) is not None
        aside = [name for name in leftovers(database) if name.startswith(f"{SET_ASIDE}{table}_")]
        if not present and not aside:
            database.define(f"CREATE TABLE IF NOT EXISTS {{{table}}} ({columns}) {partitioning}")
            return
        kept = list(_ADDED[table])
        rows = " UNION ALL ".join(self._kept_of(name, kept) for name in [table] * present + aside)
        one_row = "o._event_id, o._settled_at" if table == "changes" else "o._event_id"
        draft = f"{_DRAFT}{table}_{mark}"
        database.define(f"CREATE TABLE {{{draft}}} ({columns}) {partitioning}")
        database.define(f"""
INSERT INTO {{{draft}}} SELECT {self.values("o._event_id")}, {", ".join(f"o.{name}" for name in kept)}
FROM ({rows}) AS o
LEFT JOIN {{accepted}} AS a ON a._record_id = o._record_id AND a._fingerprint = o._fingerprint
WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY {one_row} ORDER BY o._settled_at DESC, a._judged_at) = 1""")
        if present:
            aside.append(f"{SET_ASIDE}{table}_{mark}")
            database.define(f"ALTER TABLE {{{table}}} RENAME TO {aside[-1]}")
        database.define(f"ALTER TABLE {{{draft}}} RENAME TO {table}")
        self._taken_in.extend(aside)

    def _kept_of(self, table: str, kept: list[str]) -> str:
        columns = self.database.columns(table) or kept  # if a rival has just moved it, the query says so
        added = ", ".join(f"{own_among(columns, name)} AS {name}" for name in kept)
        return f"SELECT _event_id, _record_id, _fingerprint, {added} FROM {{{table}}}"

    def tidy(self) -> None:
        """After the commit. A draft that is still there is of a settling that was killed, or cannot commit."""
        if self._taken_in:
            for name in (*self._taken_in, *(name for name in leftovers(self.database) if name.startswith(_DRAFT))):
                self.database.define(f"DROP TABLE IF EXISTS {{{name}}}")

    def _declared(self, table: str) -> list[str]:
        syntax = self.database.syntax
        return [f"{syntax.quote(name)} {type_.sql(syntax.dialect)}" for name, type_ in self.columns(table).items()]

    def _partitioning(self, days: frozenset[date] | None) -> str:
        time, column = self.catalog.contract.event_time, self.time_column
        if time and time.column_type.kind == "date":
            return f"DATE_TRUNC({column}, MONTH)" if days is None else column
        return f"TIMESTAMP_TRUNC({column}, MONTH)" if days is None else f"DATE({column})"

    def _clustering(self, days: frozenset[date] | None) -> str:
        contract, quote = self.catalog.contract, self.database.syntax.quote
        keys = [key if key == "_event_id" else quote(contract.field(key).column) for key in contract.spec.cluster_by]
        return ", ".join(list(dict.fromkeys([self.time_column] * (days is None) + (keys or ["_event_id"])))[:4])
