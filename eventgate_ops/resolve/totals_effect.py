"""What a change adds to the totals and takes from them, over all days."""

from decimal import MAX_PREC, Context, Decimal
from typing import Any

import pyarrow as pa

from eventgate.contract import Contract
from eventgate.store import Catalog, Store
from eventgate_ops.render.masking import MASK, Masking
from eventgate_ops.resolve.listing import KEYS, LISTED

_EXACT = Context(prec=MAX_PREC, traps=[])


class TotalsEffect:
    def __init__(self, masking: Masking) -> None:
        self._masking = masking
        self._lines: dict[tuple[str, ...], dict[str, Any]] = {}
        self._stored: list[tuple[pa.Table, int]] = []

    def add(self, contract: Contract, events: pa.Table, sign: int = 1) -> None:
        """`events` have the contract's common columns."""
        if not len(events):
            return
        by, summed = contract.stored.totals_by, contract.stored.totals_sum
        keys = {f"by_{place}": events[field.column] for place, field in enumerate(by)}
        amounts = _summable(events[summed.column]) if summed else pa.nulls(len(events), pa.int64())
        groups = pa.table(keys | {"amount": amounts}).group_by(list(keys))
        for group in groups.aggregate([("amount", "sum"), ([], "count_all")]).to_pylist():
            texts = [
                None if group[key] is None else field.shown(group[key]) for key, field in zip(keys, by, strict=True)
            ]
            shown = {field.name: self._masking.value(field, text) for field, text in zip(by, texts, strict=True)}
            line = self._lines.setdefault(tuple(map(repr, texts)), {"by": shown, "events": 0, "sum": None})
            line["events"] += sign * group["count_all"]
            if summed and group["amount_sum"] is not None and line["sum"] != MASK:
                amount = Decimal(str(summed.amount(group["amount_sum"])))
                line["sum"] = self._masking.value(summed, _EXACT.fma(amount, sign, line["sum"] or 0))

    def add_stored(self, records: pa.Table, sign: int) -> None:
        """Records whose values are in `accepted`. They are read by `lines`."""
        if len(records):
            self._stored.append((records.select(KEYS), sign))

    def lines(self, store: Store, catalog: Catalog) -> dict[str, Any]:
        contract = catalog.contract.stored
        fields = list(dict.fromkeys(filter(None, (*contract.totals_by, contract.totals_sum))))
        while self._stored:
            records, sign = self._stored.pop()
            self.add(contract, store.events.values_of(catalog, records, fields) if fields else records, sign)
        return {
            "totalsOf": contract.totals_sum.name if contract.totals_sum else None,
            "totals": [self._lines[key] for key in sorted(self._lines)[:LISTED]],
            "totalsGroups": len(self._lines),
        }


def _summable(amounts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow's sums wrap around without an error."""
    if pa.types.is_floating(amounts.type):
        return amounts
    return amounts.cast(pa.decimal256(76, getattr(amounts.type, "scale", 0)))
