"""Follows a field through the versions of a contract, in which it may have had another name, column or path."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.store import Catalog


class Declared(NamedTuple):
    """A field in one version."""

    contract: Contract
    """It gives the values as they were sent."""
    field: Field
    plain: Field
    """The same, without its case's name."""
    case: str | None
    """Its value, which stays when a case is renamed."""

    @property
    def column(self) -> str:
        return self.field.column.lower()


class FieldHistory:
    def __init__(self, catalog: Catalog) -> None:
        contracts = dict.fromkeys([catalog.contract, *(one.contract for one in reversed(catalog.by_number.values()))])
        self.fields = [one for contract in contracts for one in _declared(contract.unprotected(dropping=False))]
        """Those of the store's contract first, then from the latest version to the earliest."""
        versions: dict[str, set[int]] = defaultdict(set)
        marked: dict[Hashable, set[tuple[str, str | None]]] = defaultdict(set)
        for one in self.fields:
            versions[one.column].add(one.contract.version)
            for mark in marks(one.plain):
                marked[mark].add((one.column, one.case))
        self._sharing = [columns for columns in marked.values() if len(columns) > 1]
        self._versions = versions

    def columns(self, columns: Iterable[str]) -> set[str]:
        """These, and all others that their fields have had. In lower case."""
        found, new = set[str](), {column.lower() for column in columns}
        while new:
            found |= new
            new = {other for column in new for other in self._successive(column)} - found
        return found

    def _successive(self, column: str) -> Iterator[str]:
        """Two columns that were always declared together are two fields, and so are those of two cases."""
        for sharing in self._sharing:
            for case in (case for one, case in sharing if one == column):
                for other, other_case in sharing:
                    if self._versions[other] != self._versions[column] and (
                        case == other_case or not (case and other_case)
                    ):
                        yield other


def marks(field: Field) -> set[Hashable]:
    """What it can be recognised by, under another column."""
    places = [place.path for place in field.places] if field.path else [("", "attribute", field.spec.attribute)]
    return {field.name, *places}


def _declared(contract: Contract) -> Iterator[Declared]:
    for field in contract.common:
        yield Declared(contract, field, field, None)
    for case in contract.cases:
        for plain, field in zip(case.fields, case.qualified, strict=True):
            yield Declared(contract, field, plain, case.value)
