"""What is to be compared: which fields, and which slice of time."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.support.errors import InvalidInput


@dataclass(frozen=True)
class Request:
    source: str
    target: str
    contract: Contract
    checkpoint: str
    target_contract: Contract | None = None
    columns: tuple[str, ...] | None = None
    deliveries: bool = False
    start: datetime | None = None
    end: datetime | None = None
    as_of: datetime | None = None
    max_bytes: int | None = None
    envelope: str | None = None
    """That of the source's files."""

    def __post_init__(self) -> None:
        if self.is_slice and not self.contract.event_time:
            raise InvalidInput("--from and --to go by the event time; set `event_time` in the contract")
        if self.start and self.end and self.start >= self.end:
            raise InvalidInput("--from is inclusive and --to exclusive, so the slice is empty; give a later --to")

    @property
    def identity(self) -> tuple[Field, ...]:
        """Like all fields here, as it is stored: a hashed one is compared by its hashes."""
        return self.contract.stored.identity

    @property
    def is_slice(self) -> bool:
        return bool(self.start or self.end)

    @cached_property
    def compared(self) -> tuple[Field, ...]:
        """Besides the identity."""
        contract = self.contract.stored
        if self.columns is None:
            chosen = {field for field in contract.fields if field.spec.compare}
        else:
            try:
                chosen = set(map(contract.field, self.columns))
            except KeyError as error:
                names = ", ".join(field.name for field in contract.fields)
                raise InvalidInput(f"--columns: {contract.name} has no field {error}; choose from {names}") from None
        return tuple(field for field in contract.fields if field in chosen and field not in contract.identity)

    @cached_property
    def totalled(self) -> tuple[Field, ...]:
        """The field that is added up, then its groups. None unless all are compared: groups are never merged."""
        contract = self.contract.stored
        fields = (contract.totals_sum, *contract.totals_by) if contract.totals_sum else ()
        return fields if set(fields) <= {*self.compared, *contract.identity} else ()

    @cached_property
    def needed(self) -> tuple[Field, ...]:
        """The fields that both sides have to hold."""
        contract = self.contract.stored
        wanted = {*contract.identity, *self.compared, contract.event_time if self.is_slice else None}
        return tuple(field for field in contract.fields if field in wanted)

    @property
    def event_time(self) -> Field | None:
        return field if (field := self.contract.stored.event_time) in self.needed else None

    @property
    def bounds(self) -> tuple[date | None, date | None]:
        """The slice in the event time's own type. A date is in it if its midnight is."""
        if not self.event_time or self.event_time.column_type.kind == "timestamp":
            return self.start and self.start.astimezone(UTC), self.end and self.end.astimezone(UTC)
        return self.start and self._first_day(self.start), self.end and self._first_day(self.end)

    def _first_day(self, instant: datetime) -> date:
        local = instant.astimezone(zone_of(self.contract))
        return local.date() + timedelta(days=local.time() != time())


def zone_of(contract: Contract) -> ZoneInfo:
    """Whose days the contract counts in."""
    return ZoneInfo(contract.spec.totals.timezone if contract.spec.totals else "UTC")
