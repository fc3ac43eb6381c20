"""What a store knows about itself: its head, its contract versions, and the columns that hold their values."""

import dataclasses
import json
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from eventgate.contract.identity import identity_change
from eventgate.contract.model import Contract, restore_contract
from eventgate.contract.protection import exposing, lost_protection, reaches
from eventgate.contract.slots import CASE_NAME, Slot
from eventgate.fields import Field
from eventgate.judging.tables import REJECTIONS, TEXT, Table, accepted_table, with_variant
from eventgate.loading.sources import load_contract
from eventgate.store.settled_tables import SETTLED_TABLES
from eventgate.store.tables import CONTRACTS, FIXED_TABLES, RESOLUTIONS, SECRET_CHECK
from eventgate.support.column_types import ColumnType
from eventgate.support.errors import InvalidInput
from eventgate.support.secret import NO_SECRET, NoSecret, read_secret
from eventgate.support.utf8 import storable_path


class Holder(NamedTuple):
    """Where `accepted` holds values of a field."""

    column: str
    case: str | None
    """Only in the rows of the case of this name, since cases share columns."""
    field: Field
    """As the latest of the writers has it."""
    writers: tuple[int, ...]
    """The versions whose rows hold it there."""


@dataclass(frozen=True)
class Version:
    """One row of `contracts`."""

    contract: Contract
    stored_as: dict[str, str]
    active: bool
    recorded_at: datetime | None = None
    secret_check: str | None = None

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Version":
        contract = restore_contract(row["text"], row["origin"], json.loads(row["includes"]))
        return cls(contract, json.loads(row["stored_as"]), row["active"], row["recorded_at"], row.get(SECRET_CHECK))

    def holder(self, field: Field) -> Holder:
        """For one of `contract.stored.fields`."""
        contract = self.contract.stored
        column, case = self.stored_as[contract.slots.of_field[field.column].column], contract.case_of(field)
        return Holder(column, case.name if case else None, field, (contract.version,))

    def row(self) -> dict[str, Any]:
        contract = self.contract
        storable_path(contract.origin)
        return {
            **{key: getattr(contract, key) for key in ("name", "version", "hash", "text", "origin")},
            "includes": json.dumps(contract.includes),
            "stored_as": json.dumps(self.stored_as),
            "active": self.active,
            SECRET_CHECK: self.secret_check,
        }


@dataclass(frozen=True)
class Catalog:
    """A store as of one head. The default is a store that does not exist yet."""

    head: int = 0
    commit_id: str | None = None
    committed_at: datetime | None = None
    versions: tuple[Version, ...] = ()
    """Oldest first."""
    read_at: datetime | None = dataclasses.field(default=None, compare=False)
    """By the database's clock."""
    settled: bool = False
    """It has been settled, and so has the tables for that."""

    @property
    def exists(self) -> bool:
        return bool(self.versions)

    @property
    def contract(self) -> Contract:
        """The contract that the views follow, and that commands use by default."""
        return next(version.contract for version in reversed(self.versions) if version.active)

    @property
    def default_contract(self) -> Contract:
        return self.contract if self.exists else load_contract("payments")

    def version(self, number: int) -> Version | None:
        return self.by_number.get(number)

    @cached_property
    def by_number(self) -> dict[int, Version]:
        """The latest text of each version."""
        return {version.contract.version: version for version in self.versions}

    def has_other_version(self, contract: Contract) -> bool:
        return bool(self.by_number.keys() - {contract.version})

    def stored_as(self, contract: Contract) -> dict[str, str]:
        """The column of `accepted` for each of a contract's slots. A changed type gets a column of its own."""
        if known := self.version(contract.version):
            return known.stored_as
        taken = {name.lower() for name in self.stored_columns}
        stored = {(held.holds, held.column_type): name for name, held in reversed(self.stored_columns.items())}
        names = {}
        for slot in contract.slots.all:
            same = stored.get((slot.holds, slot.column_type))
            name = same or slot.column
            while not same and name.lower() in taken:
                name += f"__v{contract.version}"
            names[slot.column] = name
            taken.add(name.lower())
        return names

    @cached_property
    def stored_columns(self) -> dict[str, Slot]:
        """Every contract column of `accepted`."""
        return {v.stored_as[slot.column]: slot for v in self.versions for slot in v.contract.slots.all}

    @cached_property
    def case_column(self) -> str | None:
        """The one of `accepted` that names each row's case, if any version has had variants."""
        return next((name for name, slot in self.stored_columns.items() if slot.holds == CASE_NAME), None)

    def holders(self, field: Field) -> list[Holder]:
        """Where `accepted` holds this field's values: in one place for each type that it has had."""
        return list(self._holders.get(field.column.lower(), {}).values())

    @property
    def all_holders(self) -> list[Holder]:
        return [holder for holders in self._holders.values() for holder in holders.values()]

    @cached_property
    def _holders(self) -> dict[str, dict[tuple[str, str | None], Holder]]:
        found: dict[str, dict[tuple[str, str | None], Holder]] = {}
        for version in self.versions:
            for field in version.contract.stored.fields:
                holders, new = found.setdefault(field.column.lower(), {}), version.holder(field)
                earlier = holders.get((new.column, new.case), new).writers
                holders[new.column, new.case] = new._replace(writers=tuple(sorted({*earlier, *new.writers})))
        return found

    @property
    def restore_point(self) -> Contract | None:
        """The contract that the active one replaced. Going back to a version drops those after it from the trail."""
        trail: list[int] = []
        for number in (version.contract.version for version in self.versions if version.active):
            trail = [*(trail[: trail.index(number)] if number in trail else trail), number]
        earlier = self.version(trail[-2]) if len(trail) > 1 else None
        return earlier.contract if earlier else None

    @cached_property
    def tables(self) -> dict[str, Table]:
        types: dict[str, ColumnType] = {name: slot.column_type for name, slot in self.stored_columns.items()}
        contract, names = self.contract, self.stored_as(self.contract)
        cluster = tuple(
            key if key == "_event_id" else names[contract.field(key).column] for key in contract.spec.cluster_by
        )
        others = (*FIXED_TABLES, *(SETTLED_TABLES if self.settled else ()))
        if self.case_column:
            others += (with_variant(REJECTIONS), with_variant(RESOLUTIONS))
        if self.sealing:
            others += (replace(CONTRACTS, columns={**CONTRACTS.columns, SECRET_CHECK: TEXT}),)
        return {table.name: table for table in (accepted_table(types, cluster), *others)}

    def admit(self, contract: Contract, read_at: datetime | None = None) -> "Catalog":
        """This catalog with a contract that records are about to be judged by. It may only add columns.

        Long work says when it read the contract, so that its text does not undo an edit that was stored since.
        """
        self.refuse_other_meaning(contract)
        if not self.exists:
            return self.with_version(contract, active=True)
        current = self.contract
        if known := self.version(contract.version):
            moved = bool(contract.spec.lookups) and known.contract.origin != contract.origin  # and its lookup files too
            unchanged = known.contract.text == contract.text and not moved
            if unchanged or (read_at and known.recorded_at and known.recorded_at >= read_at):
                return self
            return self.with_version(contract, active=contract.version == current.version)
        newer = contract.version > current.version
        fields = {field.column: field for field in contract.stored.fields}
        # A column that comes back as another type brings its earlier values into view, converted.
        shown = {field.column for field in current.stored.fields}
        returning = [held.field for held in self.all_holders if held.field.column in fields.keys() - shown]
        for old in (*current.stored.fields, *returning):
            new = fields.get(old.column)
            if (new.column_type, new.spec.compare) != (old.column_type, old.spec.compare) if new else newer:
                raise InvalidInput(
                    f"{contract.origin}: version {contract.version} {'changes' if new else 'removes'} the stored "
                    f"column {old.column}; preview that with `eventgate migrate {contract.origin}`"
                )
        return self.with_version(contract, active=newer)

    def with_version(self, contract: Contract, *, active: bool) -> "Catalog":
        added = Version(contract, self.stored_as(contract), active, secret_check=self.secret(contract).check)
        return replace(self, versions=(*self.versions, added))

    @cached_property
    def sealing(self) -> Version | None:
        """The version that says where the store's secret is: the active one, or else the latest that has any."""
        sealing = sorted((one for one in self.versions if one.secret_check), key=lambda one: one.active)
        return sealing[-1] if sealing else None

    def secret(self, given: Contract | None = None) -> NoSecret:
        """From where the given contract says, or else the store's. Raises InvalidInput if it is missing or another."""
        reference = (given and given.secret) or (self.sealing and self.sealing.contract.secret)
        secret = read_secret(reference) if reference else NO_SECRET
        if self.sealing and secret.check != self.sealing.secret_check:
            raise InvalidInput(f"{reference} is not this store's secret; give that one, or use a new --store")
        return secret

    @cached_property
    def less_protected(self) -> list[int]:
        """The versions that store in plain what a later one seals, hashes or drops."""
        return [number for number, version in self.by_number.items() if self._lacked_by(version.contract)]

    @cached_property
    def exposed(self) -> list[Holder]:
        """Where those versions have left plain values of fields that are now protected."""
        active = self.by_number[self.contract.version]
        in_use = {active.holder(field)[:2] for field in active.contract.stored.fields}
        protecting = [field for one in self.by_number.values() for field in one.contract.fields if field.protected]
        left = [
            held for held in self.all_holders if held[:2] not in in_use and {*held.writers} & {*self.less_protected}
        ]
        found = [held for held in left if any(exposing(protecting, [held.field]))]
        for later in found:  # it grows: each version may have changed the name, the column or the path
            found += [held for held in left if held not in found and reaches(held.field, later.field)]
        return found

    def refuse_other_protection(self, contract: Contract) -> None:
        """Raises InvalidInput if the contract protects less than a stored version, or lacks the store's secret."""
        if lacked := self._lacked_by(contract):
            raise InvalidInput(
                f"{contract.origin}: version {contract.version} {lacked}, so it can neither write to this store nor "
                "be restored; use a version with that protection"
            )
        self.secret(contract)

    def _lacked_by(self, contract: Contract) -> str | None:
        for other in (one.contract for one in self.by_number.values() if one.secret_check):
            if not contract.secret:
                return f"has no secret, which version {other.version} has"
            if other.hash != contract.hash and (field := lost_protection(other, contract)):
                return f"does not protect {field} as version {other.version} does"
        return None

    def refuse_other_meaning(self, contract: Contract) -> None:
        """Raises InvalidInput for what no migration can bridge."""
        if not self.exists:
            return
        current, known = self.contract, self.version(contract.version)
        if contract.name != current.name:
            raise InvalidInput(
                f"this store serves the contract {current.name}, not {contract.name}; use another --store"
            )
        # A store may hold versions that disagree already. Those stay usable, and a new one goes by the current one.
        rivals = (version.contract for version in self.versions if not identity_change(version.contract, current))
        for rival in () if known else (current, *rivals):
            if change := identity_change(rival, contract):
                raise InvalidInput(
                    f"{contract.origin}: {change}: differs from version {rival.version}, so a record could get "
                    "another event id; that needs a new --store"
                )
        if known and known.contract.hash != contract.hash:
            latest = max(version.contract.version for version in self.versions)
            raise InvalidInput(
                f"{contract.origin}: version: the store has version {contract.version} with another meaning; "
                f"call this one version {latest + 1}"
            )
        self.refuse_other_protection(contract)
