"""The store's tables and contracts: as they are defined, and as they really are."""

from dataclasses import replace
from datetime import datetime

from eventgate.contract import Contract
from eventgate.store.catalog import Catalog
from eventgate.store.facts import FACTS
from eventgate.store.feed_views import views_only_in
from eventgate.store.questions.parts import Questions
from eventgate.store.scope import Scope
from eventgate.store.settled_tables import FOR_CONSUMERS
from eventgate.support.errors import InvalidInput

Tables = dict[str, dict[str, str]]
"""By table, the SQL type of each column."""


class Schema(Questions):
    def contract_as_of(self, time: datetime | None) -> Contract:
        """The contract that the store followed then; before its start, its first."""
        catalog = self._database.existing()
        if time and len(catalog.versions) > 1:
            known = self._database.count("SELECT COUNT(*) AS versions FROM {contracts}", scope=Scope(as_of=time))
            catalog = replace(catalog, versions=catalog.versions[: known or 1])
        return catalog.contract

    def view_names(self, catalog: Catalog) -> list[str]:
        return self._database.view_names(catalog)

    def refuse_taken_views(self, catalog: Catalog, after: Catalog) -> None:
        """A view that is new in `after` would replace somebody's own of that name.

        One with the very columns is passed over: on BigQuery, a commit that crashed leaves its views behind.
        """
        for name, columns in views_only_in(after, catalog).items():
            if (present := self._database.columns(name)) and present.keys() != columns:
                fix = "drop or rename it" + ("" if name == "latest" else ", or give the case another `view`")
                raise InvalidInput(f"{self._database.address} has a table or view {name} that is not the gate's; {fix}")

    def declared(self) -> Tables:
        """Every table and view of the file or dataset, which need not be a store. Nested names are dotted."""
        return {name: _all_plain(types) for name, types in self._database.declared().items()}

    def expected_and_found(self) -> tuple[Tables, Tables]:
        """The store's definition, and what is there. A view is only expected to exist."""
        database, found = self._database, self.declared()
        catalog = database.existing()
        expected = {
            table.name: _all_plain({name: type_.sql(database.syntax.dialect) for name, type_ in table.columns.items()})
            for table in catalog.tables.values()
        }
        expected |= {name: found.get(name, {}) for name in database.view_names(catalog)}
        for name in ("events_between", *FACTS, *FOR_CONSUMERS):  # a function, and what a store may lack
            found.pop(name, None)
        with database.connected():  # as the definition spells them, with records whole
            found |= {name: _all_plain(database.columns(name) or {}) for name in catalog.tables if name in found}
        return expected, found

    def mismatches(self, contract: Contract, *, writing: bool = True) -> list[str]:
        """Why the tables, as they really are, cannot take this contract's rows; each with what to do about it.

        Only `writing` is it asked whether the contract is admitted, which takes its secret.
        """
        database = self._database
        setup = f"run `eventgate setup --store {database.address} --contract {contract.origin}`"
        with database.connected():
            catalog = database.catalog()
            try:
                if writing:
                    catalog.admit(contract)
            except InvalidInput as error:
                return [str(error)]
            if not catalog.version(contract.version):
                return [f"{database.address} does not have {contract.name} version {contract.version}; {setup}"]
            found = []
            for table in catalog.tables.values():
                present = database.columns(table.name)
                if present is None:
                    found.append(f"the table {table.name} is missing; {setup}")
                    continue
                for name, type_ in table.columns.items():
                    expected = type_.sql(database.syntax.dialect)
                    if name not in present:
                        found.append(f"the column {table.name}.{name} is missing; {setup}")
                    elif _plain(present[name]) != _plain(expected):
                        found.append(f"the column {table.name}.{name} is {present[name]}; change it back to {expected}")
            missing = [name for name in database.view_names(catalog) if database.columns(name) is None]
        return found + [f"the view {name} is missing; {setup}" for name in missing]


def _all_plain(types: dict[str, str]) -> dict[str, str]:
    return {name: _plain(type_) for name, type_ in types.items()}


def _plain(sql_type: str) -> str:
    return sql_type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ").replace('"', "")
