"""What only a preview shows, since the audit keeps no values: those of the listed records, and the totals' change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from eventgate.contract import Contract
from eventgate.store import Catalog, Store
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate.support.secret import NoSecret
from eventgate_ops.inspection.payloads import with_payloads
from eventgate_ops.inspection.record_values import RecordValues, compared, values_of
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.listing import Listing
from eventgate_ops.resolve.totals_effect import TotalsEffect

_CHARACTERS = 60


@dataclass(frozen=True)
class Preview:
    store: Store
    catalog: Catalog
    contract: Contract
    masking: Masking
    corrections: Mapping[str, bytes] = field(default_factory=dict)

    def of(self, totals: TotalsEffect, listings: Sequence[Listing]) -> dict[str, Any]:
        """What cannot be read is left out with the cause, since a record must not need its evidence to be discarded."""
        listed = {row["record_id"]: row for listing in listings for row in listing.rows}
        found: dict[str, Any] = {"totalsOf": None, "totals": None, "totalsGroups": None}
        found |= {"values": {}, "withoutValues": {}, "notShownBecause": None}
        try:
            found |= totals.lines(self.store, self.catalog)
            records = dict(self._read(listed, self._secret())) if listed else {}
        except (InvalidInput, RunFailed) as error:
            return found | {"notShownBecause": str(error)}
        events: dict[object, dict[str, RecordValues]] = defaultdict(dict)
        for record_id, values in sorted(records.items()):
            events[listed[record_id]["event_id"] or (record_id,)][record_id] = values
        return found | {
            "values": {record: shown for event in events.values() for record, shown in self._shown(event)},
            "withoutValues": {record: values.lacking for record, values in records.items() if values.lacking},
        }

    def _secret(self) -> NoSecret:
        try:
            return self.catalog.secret(self.contract)
        except (InvalidInput, RunFailed) as error:
            raise InvalidInput(f"values need the contract's secret: {error}") from error

    def _read(self, listed: dict[str, dict[str, Any]], secret: NoSecret) -> Iterator[tuple[str, RecordValues]]:
        def keys(rows: list[dict[str, Any]]) -> pa.Table:
            return pa.table({name: [row[name] for row in rows] for name in ("record_id", "received_at")})

        evidence, without_payload = self.store.evidence, []
        for piece in evidence.of_records(keys(list(listed.values()))):
            for part in with_payloads(piece, secret, self.contract):
                rows = [row | listed[row["record_id"]] for row in part.to_pylist()]
                for row in rows:
                    row["correction"] = self.corrections.get(row["record_id"], row["correction"])
                without_payload += [row for row in rows if not _has_payload(row)]
                yield from self._values(list(filter(_has_payload, rows)), {})
        if without_payload:
            yield from self._values(without_payload, evidence.accepted_rows(keys(without_payload)))

    def _values(
        self, rows: list[dict[str, Any]], accepted: dict[bytes, dict[str, Any]]
    ) -> Iterator[tuple[str, RecordValues]]:
        values = values_of(self.catalog, self.contract, self.masking, rows, accepted)
        return zip((row["record_id"] for row in rows), values, strict=True)

    def _shown(self, event: dict[str, RecordValues]) -> Iterator[tuple[str, dict[str, str | None]]]:
        """What decides comes first: invalid values, those that differ within the event, and those of the totals."""
        contract, fields = self.contract, list(compared(self.contract, self.masking, [*event.values()], _CHARACTERS))
        counted = {one.name for one in (contract.totals_sum, *contract.totals_by) if one}
        identity = {one.name for one in contract.identity}
        for place, (record_id, record) in enumerate(event.items()):
            invalid = {name for name, value in record.by_field.items() if value.invalid}
            telling = [
                one
                for one in fields
                if one["field"] in record.by_field and (one["differs"] or one["excerpts"][place] is not None)
                if one["field"] not in identity - invalid
            ]
            telling.sort(key=lambda one: (one["field"] not in invalid, not one["differs"], one["field"] not in counted))
            yield record_id, {one["field"]: one["excerpts"][place] for one in telling}


def _has_payload(row: dict[str, Any]) -> bool:
    return row["payload"] is not None or row["correction"] is not None
