"""What has to be masked. A column that any version of the contract calls sensitive is so in all of them."""

import re
from dataclasses import dataclass
from typing import Any

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.store import Catalog

MASK = "[masked]"
_FIELD_NAME = re.compile(r"(?:[^\W\d]|[ $-]){1,40}(?:\d(?:[^\W\d]|[ -]){0,20}){0,3}|#[0-9]{1,5}")
"""The second form is a Protobuf field that the schema lacks."""


@dataclass(frozen=True)
class Masking:
    """The default masks nothing."""

    columns: frozenset[str] = frozenset()
    hides_event_ids: bool = False

    @classmethod
    def of(cls, catalog: Catalog) -> "Masking":
        return cls.of_versions(catalog.contract, *(version.contract for version in catalog.versions))

    @classmethod
    def of_versions(cls, contract: Contract, *others: Contract) -> "Masking":
        fields = (field for version in (contract, *others) for field in version.fields)
        columns = frozenset(field.column.lower() for field in fields if field.sensitive)
        return cls(columns, any(field.column.lower() in columns for field in contract.identity))

    def hides(self, field: Field) -> bool:
        return field.column.lower() in self.columns

    def value(self, field: Field, value: Any) -> Any:
        return MASK if value is not None and self.hides(field) else value

    def new_key(self, key: str) -> str:
        """Drift has to name a new field. A key with other signs or many digits may be an address or a number."""
        return MASK if self.columns and not _FIELD_NAME.fullmatch(key) else key

    def attributes(self, attributes: dict[str, Any]) -> dict[str, Any]:
        if not self.columns:
            return attributes
        names = (name if self.new_key(name) == name else f"{MASK} {at}" for at, name in enumerate(attributes, 1))
        return dict.fromkeys(names, MASK)

    def event_id(self, event_id: str | None) -> str | None:
        return MASK if event_id is not None and self.hides_event_ids else event_id
