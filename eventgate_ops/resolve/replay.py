"""Judges open rejections again, by the gate's own checks and verdict function."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate import __version__
from eventgate.checking.rules.lookups import load_lookups
from eventgate.contract import Contract
from eventgate.judging.rows import as_stored, rows_of
from eventgate.judging.tables import FINDINGS, VARIANT
from eventgate.judging.verdicts import HISTORY, judge
from eventgate.store import Catalog, Selection, Store
from eventgate.support.arrays import Mask, flat, mask, nulls
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate.support.run_ids import new_run_id
from eventgate.support.scratch import scratch_folder
from eventgate.support.secret import read_secret
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.changes import LISTED, Approval, Digest, PlannedChange, already_settled, carry_out
from eventgate_ops.resolve.corrections import corrections_hash, corrections_table
from eventgate_ops.resolve.replay_set import ReplaySet
from eventgate_ops.resolve.resolutions import StagedRows, resolution_rows

_KEYS = ["record_id", "event_id", "fingerprint", "correction", "received_at", "run_id"]


def replay(
    store: Store,
    selection: Selection | None,
    *,
    contract: Contract | None = None,
    corrections: Mapping[str, bytes] | None = None,
    superseded: bool = False,
    approval: Approval | None = None,
) -> dict[str, Any]:
    """A preview, unless there is an approval. Without a selection, the set is that of the corrected records."""
    started_at = datetime.now(UTC)
    fixes = corrections_table(corrections or {})
    secret = store.existing().secret(contract)
    fixes_hash = corrections_hash(corrections or {})
    named = pa.concat_arrays([pa.array(selection.records if selection else (), pa.string()), flat(fixes[0])])

    def plan(catalog: Catalog) -> PlannedChange:
        judge_by = contract or catalog.contract
        after, lookups = catalog.admit(judge_by, started_at), load_lookups(judge_by)
        settled = already_settled(store, named, ["rejected"])
        chosen = ReplaySet(store, catalog, judge_by, secret, fixes, folder)
        chosen.gather(selection)
        _refuse_unused(fixes, [*chosen.corrected, pa.array(settled, pa.string())])
        judging = _Judging(judge_by, after, approval, StagedRows(folder), Digest(judge_by.hash, lookups, superseded))
        for records, history in chosen.shards():
            judging.add(records, history, superseded=superseded)
        if judging.counts.total() != chosen.size:
            raise RunFailed(f"the counts do not balance, so nothing was stored: {dict(judging.counts)}")
        result = {
            "digest": secret.keyed(str(judging.digest)),
            "selectedRecords": chosen.size,
            **judging.result(),
            "correctedRecords": sum(map(len, chosen.corrected)),
            "alreadySettled": settled[:LISTED],
            "contractVersion": judge_by.version,
            "contractHash": judge_by.hash,
            "lookups": lookups,
            "eventgate": __version__,
        }
        return PlannedChange(
            result | ({"runId": judging.run_id} if approval else {}),
            judging.rows.readers(catalog),
            after=after,
            event_ids=chosen.event_ids,
        )

    fixes_hash = fixes_hash and secret.keyed(fixes_hash)
    request = {"contract": contract and contract.hash, "corrections": fixes_hash, "superseded": superseded}
    with scratch_folder() as folder:
        return carry_out(store, "replay", plan, approval, selection, request, named)


def _refuse_unused(fixes: pa.Table, used: list[pa.Array]) -> None:
    unused = fixes[0].filter(pc.invert(pc.is_in(fixes[0], pa.concat_arrays(used))))
    if len(unused):
        raise InvalidInput(
            f"{len(unused):,} corrections are for records outside the selection, such as {unused[0]}; "
            "leave the selection out to replay all that are corrected"
        )


class _Judging:
    """Judges one shard at a time, and adds up the outcome."""

    def __init__(
        self, contract: Contract, after: Catalog, approval: Approval | None, rows: StagedRows, digest: Digest
    ) -> None:
        self.contract, self.approval, self.rows, self.digest = contract, approval, rows, digest
        self.stored_as, self.masking, self.run_id = after.stored_as(contract), Masking.of(after), new_run_id("replay")
        self.counts: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.causes: Counter[str] = Counter()
        self.listed: list[dict[str, Any]] = []
        self.restated = 0

    def add(self, records: pa.Table, settled: pa.Table, *, superseded: bool) -> None:
        self.digest.add(records.select(["record_id", "was_event", "event_id", "fingerprint", "faults", "correction"]))
        self.digest.add(settled.select(["record_id", "fingerprint", "state"]))
        settled = self._restate_followers(records, settled)
        several = np.zeros(len(records), bool)
        if superseded:
            replaced, several = _superseded(records, settled)
            self._resolve(records.select(_KEYS).filter(replaced), "discarded")
            records, several = records.filter(~replaced), several[~replaced]
        erased = mask(records["erased"])
        earlier = [_history(settled, mask(pc.equal(settled["state"], "accepted")))]
        if erased.any():  # they stay as they are, and so still weigh on their events
            kept = records.filter(erased)
            self.counts["rejected"] += len(kept)
            self._list(kept, pa.repeat("erased", len(kept)), pa.repeat(pa.scalar([], pa.list_(pa.string())), len(kept)))
            earlier.append(_history(kept, np.zeros(len(kept), bool)))
            records, several = records.filter(~erased), several[~erased]
        if not len(records):
            return
        verdicts = judge(self.contract, records, pa.concat_tables(earlier))
        judged = rows_of(self.contract, verdicts, self.run_id)
        keys, rejections = records.select(_KEYS), judged.rows["rejections"]
        self._resolve(keys.filter(verdicts.accepted), "accepted")
        self._resolve(keys.filter(verdicts.duplicate), "duplicate")
        origin = pa.Table.from_struct_array(flat(records["origin"].filter(verdicts.rejected)))
        findings = {name: rejections[name] for name in FINDINGS} | {name: origin[name] for name in origin.column_names}
        findings |= {VARIANT: rejections[VARIANT]} if self.contract.cases else {}
        self._resolve(keys.filter(verdicts.rejected), "rejected", **findings)
        self.reasons += judged.counts.reasons
        causes = pa.repeat("rejected-again", len(rejections))
        if superseded:
            causes = pc.if_else(pa.array(several[verdicts.rejected]), "conflict", "never-resent")
            causes = pc.if_else(flat(rejections["event_id"]).is_null(), "no-event-id", causes)
        self._list(rejections, causes, rejections["reasons"])
        if self.approval:
            # A record that Dataflow accepted a second time has its row already.
            fresh = judged.rows["accepted"].filter(~mask(records["stored"])[verdicts.accepted])
            self.rows.add("accepted", as_stored("accepted", fresh, self.stored_as))
            self.rows.add("duplicates", judged.rows["duplicates"])

    def _restate_followers(self, records: pa.Table, settled: pa.Table) -> pa.Table:
        """An overlap that proves a resend takes the accepted fingerprint, and so do the duplicates that copied it."""
        resent = records.filter(pc.and_(records["stored"], pc.not_equal(records["fingerprint"], records["was_value"])))
        if not len(resent):
            return settled
        overlaps = _value_keys(resent["event_id"], resent["was_value"])
        new = resent["fingerprint"].take(
            pc.index_in(_value_keys(settled["event_id"], settled["fingerprint"]), overlaps)
        )
        prints = pc.coalesce(new, settled["fingerprint"])
        settled = settled.set_column(settled.schema.get_field_index("fingerprint"), "fingerprint", prints)
        followers = settled.filter(new.is_valid())
        self.restated += len(followers)
        self._write(followers, "duplicate")
        return settled

    def _resolve(self, records: pa.Table, state: str, **findings: Any) -> None:
        self.counts[state] += len(records)
        self._write(records, state, **findings)

    def _write(self, records: pa.Table, state: str, **findings: Any) -> None:
        if self.approval and len(records):
            findings.setdefault("contract_version", self.contract.version)
            if "correction" in records.column_names:
                secret, ids = read_secret(self.contract.secret), flat(records["record_id"])
                findings["correction"] = secret.seal_each(flat(records["correction"]), ids)
            if self.contract.cases:
                findings.setdefault(VARIANT, None)
            self.rows.add("resolutions", resolution_rows(records, state, self.approval, **findings))

    def _list(self, records: pa.Table, causes: pa.Array, reasons: pa.Array) -> None:
        if not len(records):
            return
        self.causes.update({pair["values"]: pair["counts"] for pair in causes.value_counts().to_pylist()})
        columns = {"recordId": records["record_id"], "eventId": records["event_id"], "why": causes, "reasons": reasons}
        first = pc.select_k_unstable(flat(records["record_id"]), LISTED, [("record_id", "ascending")])
        found = pa.table(columns).take(first).to_pylist()
        self.listed = sorted([*self.listed, *found], key=lambda row: row["recordId"])[:LISTED]

    def result(self) -> dict[str, Any]:
        return {
            "acceptedEvents": self.counts["accepted"],
            "duplicateRecords": self.counts["duplicate"],
            "restatedDuplicates": self.restated,
            "discardedRecords": self.counts["discarded"],
            "quarantinedRecords": self.counts["rejected"],
            "reasons": dict(sorted(self.reasons.items())),
            "stillOpenBecause": dict(sorted(self.causes.items())),
            "stillOpen": [row | {"eventId": self.masking.event_id(row["eventId"])} for row in self.listed],
        }


def _value_keys(event_ids: pa.ChunkedArray, fingerprints: pa.ChunkedArray) -> pa.Array:
    return flat(pc.binary_join_element_wise(fingerprints, event_ids.cast(pa.binary()), b""))


def _history(records: pa.Table, accepted: Mask) -> pa.Table:
    prints = records["fingerprint"]
    return pa.table([records["event_id"], prints, accepted, np.zeros(len(records), bool), nulls(prints)], HISTORY)


def _superseded(records: pa.Table, settled: pa.Table) -> tuple[Mask, Mask]:
    """The invalid records whose event has one valid value, received with or after them; and all whose has several."""
    names = ["event_id", "fingerprint", "received_at"]
    valid = pa.concat_tables([records.select(names), settled.select(names)]).drop_null()
    events = valid.group_by("event_id").aggregate([("fingerprint", "count_distinct"), ("received_at", "max")])
    own = events.take(pc.index_in(records["event_id"], flat(events["event_id"])))
    values = own["fingerprint_count_distinct"]
    since = mask(pc.greater_equal(own["received_at_max"], records["received_at"]))
    return nulls(records["fingerprint"]) & mask(pc.equal(values, 1)) & since, mask(pc.greater(values, 1))
