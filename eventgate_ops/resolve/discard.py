"""Closes records for good."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.reasons import CONFLICT, catalogue
from eventgate.store import Catalog, Selection, Store
from eventgate.support.arrays import mask, tally
from eventgate.support.scratch import scratch_folder
from eventgate.support.staging import read_all, stage
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.changes import Approval, Digest, PlannedChange, already_settled, carry_out
from eventgate_ops.resolve.listing import KEYS, LISTED, Listing
from eventgate_ops.resolve.preview import Preview
from eventgate_ops.resolve.resolutions import StagedRows, resolution_rows
from eventgate_ops.resolve.totals_effect import TotalsEffect


def discard(store: Store, selection: Selection, *, approval: Approval | None = None) -> dict[str, Any]:
    """A preview, unless there is an approval. Only a record named by its id can be other than an open rejection."""

    named = pa.array(selection.records, pa.string())

    def plan(catalog: Catalog) -> PlannedChange:
        settled = already_settled(store, named, ["rejected", "accepted", "duplicate"])
        digest, rows, masking = Digest("discard"), StagedRows(folder), Masking.of(catalog)
        listed, totals = Listing("was"), TotalsEffect(masking)
        states: Counter[str] = Counter()
        events: list[pa.Array] = []
        others: list[str] = []
        for piece in store.groups.fates(selection):
            events.append(piece["event_id"].cast(pa.string()).unique())
            goes = mask(piece["goes"])
            going, staying = piece.filter(goes), piece.filter(~goes)
            digest.add(going.select(["record_id", "event_id", "fingerprint", "state"]))
            digest.add(staying.select(["record_id", "fingerprint", "state"]))
            states.update(tally(going["state"]))
            listed.add(going, was=going["state"])
            if approval:
                rows.add("resolutions", resolution_rows(going, "discarded", approval))
                rows.add("resolutions", _kept_open(staying.filter(mask(staying["next_in_line"])), catalog, approval))
            else:
                totals.add_stored(going.filter(pc.field("state") == "accepted"), -1)
                others.append(stage(folder, "staying", [staying.select([*KEYS, "state"])]))
        result = {
            "digest": str(digest),
            "discardedRecords": states.total(),
            "withdrawnEvents": states["accepted"],
            "withdrawnDuplicates": states["duplicate"],
            "records": listed.named(masking),
            "alreadySettled": settled[:LISTED],
        }

        def preview() -> dict[str, Any]:
            remains, remaining = _remains(listed, read_all(others))
            shown = Preview(store, catalog, catalog.contract, masking).of(totals, [listed, remaining])
            return {"remains": remains, "remaining": remaining.named(masking), **shown}

        return PlannedChange(result, rows.readers(catalog), event_ids=lambda: events, preview=preview)

    with scratch_folder() as folder:
        return carry_out(store, "discard", plan, approval, selection, {}, named)


def _remains(listed: Listing, staying: Iterable[pa.RecordBatch]) -> tuple[dict[str, dict[str, int]], Listing]:
    """For each listed record that has an event, how many of its others stay, by state; and those that are no copies."""
    events = {row["record_id"]: row["event_id"] for row in listed.rows if row["event_id"] is not None}
    wanted, remaining = pa.array(list(events.values()), pa.string()), Listing("state")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for batch in staying:
        rows = pa.Table.from_batches([batch]).filter(pc.field("event_id").isin(wanted))
        for group in rows.group_by(["event_id", "state"]).aggregate([([], "count_all")]).to_pylist():
            counts[group["event_id"]][group["state"]] += group["count_all"]
        rows = rows.filter(pc.field("state") != "duplicate")
        remaining.add(rows, state=rows["state"])
    return {record: dict(sorted(counts[event].items())) for record, event in events.items()}, remaining


def _kept_open(overlaps: pa.Table, catalog: Catalog, approval: Approval) -> pa.Table:
    """Without this, the views would let the next value that Dataflow accepted stand, and nobody chose that."""
    conflict = catalogue(catalog.contract)[CONFLICT]
    findings = {"reasons": [conflict.code], "details": [conflict._asdict()], "owner": conflict.owner}
    return resolution_rows(overlaps, "rejected", approval, contract_version=catalog.contract.version, **findings)
