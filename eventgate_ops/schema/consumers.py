"""Who reads which column, by the contract's `consumers`."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from eventgate.contract import Contract
from eventgate.fields import Field


@dataclass(frozen=True)
class _Reads:
    columns: frozenset[str]
    tables: frozenset[str] = frozenset()
    all_but: frozenset[str] | None = None
    """With a `*`: the columns that it leaves out."""

    def any_of(self, names: set[str]) -> bool:
        return bool(names & self.columns) or (self.all_but is not None and not names & self.all_but)


class Consumers:
    """Each answer has `consumers`, and a `consumersStatus` of `unverified` if there may be others."""

    def __init__(self, *contracts: Contract) -> None:
        """Of two declarations of one consumer, the later contract's counts."""
        self._contracts = contracts
        self._declared = {name: reads for contract in contracts for name, reads in contract.spec.consumers.items()}

    def of_field(self, field: Field, top: Field | None = None) -> dict[str, Any]:
        """`top` is the array that the field is a member of."""
        names = {name.lower() for one in (field, top or field) for name in (one.name, one.column, one.label)}
        if any(contract.case_of(top or field) for contract in self._contracts):  # as the case's own view names it
            names.add((top or field).label.partition(".")[2].lower())
        return self._answer([name for name, reads in self._reads.items() if reads and reads.any_of(names)])

    def of_table(self, table: str, column: str | None = None) -> dict[str, Any]:
        """A consumer that names no table reads the contract's."""
        own = {"accepted", "events", self._contracts[-1].name.lower().replace("-", "_")}
        tables = own if table.lower() in own else {table.lower()}
        names = {column.lower(), *column.lower().split(".")} if column else None
        return self._answer(
            [
                name
                for name, reads in self._reads.items()
                if reads and tables & (reads.tables or own) and (names is None or reads.any_of(names))
            ]
        )

    def _answer(self, names: list[str]) -> dict[str, Any]:
        verified = self._reads and all(self._reads.values())
        return {"consumers": sorted(names), "consumersStatus": "verified" if verified else "unverified"}

    @functools.cached_property
    def _reads(self) -> dict[str, _Reads | None]:
        return {name: self._read(declared) for name, declared in self._declared.items()}

    def _read(self, declared: str | list[str]) -> _Reads | None:
        if isinstance(declared, str) and re.search(r"\b(select|from)\s", declared, re.IGNORECASE):
            return _of_sql(declared)
        names = [name.strip().lower() for name in (declared.split(",") if isinstance(declared, str) else declared)]
        if "*" in names:
            return _Reads(frozenset(), all_but=frozenset())
        return _Reads(frozenset(names))


@functools.lru_cache(maxsize=256)
def _of_sql(sql: str) -> _Reads | None:
    """None if the SQL cannot be parsed. Any name in it counts, which errs towards naming a consumer."""
    import sqlglot  # slow to import
    from sqlglot import exp

    try:
        trees = [tree for tree in sqlglot.parse(sql, "bigquery") if tree]
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    nodes = [node for tree in trees for node in tree.walk()]
    stars = [node for node in nodes if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count)]
    left_out = [frozenset(column.name.lower() for column in star.args.get("except_") or ()) for star in stars]
    columns = {
        node.name.lower()
        for node in nodes
        if isinstance(node, exp.Identifier)
        and node.arg_key != "alias"
        and not isinstance(node.parent, exp.Table)
        and not node.find_ancestor(exp.Star)
    }
    tables = {node.name.lower() for node in nodes if isinstance(node, exp.Table)}
    return _Reads(frozenset(columns), frozenset(tables), frozenset.intersection(*left_out) if stars else None)
