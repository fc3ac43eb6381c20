"""Gives the records of a ReplaySet their new states, a shard at a time, and adds up the outcome."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate import __version__
from eventgate.checking.rules.lookups import load_lookups
from eventgate.judging.rows import as_stored, rows_of
from eventgate.judging.tables import FINDINGS, VARIANT
from eventgate.judging.verdicts import HISTORY, judge
from eventgate.store import Catalog
from eventgate.support.arrays import Mask, flat, mask, nulls, tally
from eventgate.support.errors import RunFailed
from eventgate.support.run_ids import new_run_id
from eventgate_ops.render.masking import Masking
from eventgate_ops.resolve.changes import Approval, Digest, PlannedChange
from eventgate_ops.resolve.listing import Listing
from eventgate_ops.resolve.preview import Preview
from eventgate_ops.resolve.replay_set import ReplaySet
from eventgate_ops.resolve.resolutions import StagedRows, resolution_rows
from eventgate_ops.resolve.totals_effect import TotalsEffect

_KEYS = ["record_id", "event_id", "fingerprint", "correction", "received_at", "run_id"]


class Judging:
    def __init__(self, chosen: ReplaySet, after: Catalog, approval: Approval | None, mode: object) -> None:
        """`mode` is whatever else decides the outcome, for the digest."""
        self._chosen, self._contract, self._after, self._approval = chosen, chosen.contract, after, approval
        self._lookups = load_lookups(chosen.contract)
        self._rows, self._digest = StagedRows(chosen.folder), Digest(chosen.contract.hash, self._lookups, mode)
        self._masking, self._run_id = Masking.of(after), new_run_id("replay")
        self._totals = TotalsEffect(self._masking)
        self._listed = {state: Listing() for state in ("accepted", "duplicate", "rejected")}
        self._listed["discarded"] = Listing("was")
        self._counts: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._causes: Counter[str] = Counter()
        self._restated = self._refiled = 0
        self.withdrawn: Counter[str] = Counter()

    def begin(self, records: pa.Table, settled: pa.Table) -> pa.Table:
        """Takes note of a shard. Returns its settled records, with the column `restated` for `restate`.

        An overlap that proves a resend takes the accepted fingerprint, and so do the duplicates that copied it.
        """
        ids = ["record_id", "was_event", "event_id", "fingerprint", "faults", "correction"]
        self._digest.add(records.select(ids).append_column("reasons", _joined(records["was_reasons"])))
        self._digest.add(settled.select(["record_id", "fingerprint", "state"]))
        resent = records.filter(pc.and_(records["stored"], pc.not_equal(records["fingerprint"], records["was_value"])))
        if not len(resent):
            return settled.append_column("restated", pa.repeat(False, len(settled)))
        overlaps = _value_keys(resent["event_id"], resent["was_value"])
        own = pc.index_in(_value_keys(settled["event_id"], settled["fingerprint"]), overlaps)
        prints = pc.coalesce(resent["fingerprint"].take(own), settled["fingerprint"])
        settled = settled.set_column(settled.schema.get_field_index("fingerprint"), "fingerprint", prints)
        return settled.append_column("restated", own.is_valid())

    def restate(self, settled: pa.Table) -> pa.Table:
        """For those that stay. Returns their HISTORY."""
        followers = settled.filter(settled["restated"])
        self._restated += len(followers)
        self._write(followers, "duplicate")
        return _history(settled, mask(pc.equal(settled["state"], "accepted")))

    def discard(self, records: pa.Table) -> None:
        self._resolve(records.select(_KEYS), "discarded")
        was = pa.repeat("rejected", len(records))
        self._listed["discarded"].add(records, was=was, heldFor=records["was_reasons"])

    def withdraw(self, settled: pa.Table) -> None:
        self.withdrawn.update(tally(settled["state"]))
        self._write(settled, "discarded", contract_version=None)
        self._listed["discarded"].add(settled, was=settled["state"], heldFor=_no_reasons(settled))
        self._totals.add_stored(settled.filter(pc.field("state") == "accepted"), -1)

    def leave(self, records: pa.Table, why: str) -> pa.Table:
        """They stay as they are, and so still weigh on their events. Returns their HISTORY."""
        self._counts["rejected"] += len(records)
        self._still_open(records, pa.repeat(why, len(records)), records["was_reasons"])
        return _history(records, np.zeros(len(records), bool))

    def judge(self, records: pa.Table, history: pa.Table, causes: pa.Array | None = None) -> pa.Table:
        """`causes` say for each record why it would stay open. Returns the HISTORY afterwards."""
        if not len(records):
            return history
        contract = self._contract
        verdicts = judge(contract, records, history)
        judged = rows_of(contract, verdicts, self._run_id)
        keys = records.select([*_KEYS, "was_reasons"])
        for state, these in (("accepted", verdicts.accepted), ("duplicate", verdicts.duplicate)):
            self._resolve(passed := keys.filter(these), state)
            self._listed[state].add(passed, heldFor=passed["was_reasons"])
        causes = pa.repeat("rejected-again", len(records)) if causes is None else causes
        again = records.select([*_KEYS, "origin", "was_event", "was_value", "was_reasons", "was_owner"])
        self._reject(again.filter(verdicts.rejected), judged.rows["rejections"], causes.filter(verdicts.rejected))
        self._reasons += judged.counts.reasons
        # A record that Dataflow accepted a second time has its row already.
        stored = mask(records["stored"])
        fresh = judged.rows["accepted"].filter(~stored[verdicts.accepted])
        if self._approval:
            self._rows.add("accepted", as_stored("accepted", fresh, self._after.stored_as(contract)))
            self._rows.add("duplicates", judged.rows["duplicates"])
        else:
            self._totals.add(contract, fresh)
            self._totals.add_stored(keys.filter(stored & verdicts.accepted), 1)
        return verdicts.history

    def change(self, facts: dict[str, Any], corrections: Mapping[str, bytes], discards_as: str) -> PlannedChange:
        """`facts` join the result, which lists the discarded records under the key `discards_as`."""
        chosen, contract, counts = self._chosen, self._contract, self._counts
        if counts.total() != chosen.size:
            raise RunFailed(f"the counts do not balance, so nothing was stored: {dict(counts)}")
        names = {"accepted": "accepted", "duplicate": "duplicates", "discarded": discards_as, "rejected": "stillOpen"}
        moved = chosen.size - counts["rejected"] + self.withdrawn.total()
        result = {
            "digest": chosen.secret.keyed(str(self._digest)),
            "selectedRecords": chosen.size,
            "changedRecords": moved + self._restated + self._refiled,
            "acceptedEvents": counts["accepted"],
            "duplicateRecords": counts["duplicate"],
            "restatedDuplicates": self._restated,
            "discardedRecords": counts["discarded"] + self.withdrawn.total(),
            "quarantinedRecords": counts["rejected"],
            "reasons": dict(sorted(self._reasons.items())),
            "stillOpenBecause": dict(sorted(self._causes.items())),
            **{name: self._listed[state].named(self._masking) for state, name in names.items()},
            **facts,
            "contractVersion": contract.version,
            "contractHash": contract.hash,
            "lookups": self._lookups,
            "eventgate": __version__,
        }
        preview = Preview(chosen.store, chosen.catalog, contract, self._masking, corrections)
        return PlannedChange(
            result | ({"runId": self._run_id} if self._approval else {}),
            self._rows.readers(chosen.catalog),
            after=self._after,
            event_ids=chosen.event_ids,
            preview=lambda: preview.of(self._totals, list(self._listed.values())),
        )

    def _reject(self, records: pa.Table, rejections: pa.Table, causes: pa.Array) -> None:
        origin = pa.Table.from_struct_array(flat(records["origin"]))
        findings = {name: rejections[name] for name in FINDINGS} | {name: origin[name] for name in origin.column_names}
        findings |= {VARIANT: rejections[VARIANT]} if self._contract.cases else {}
        self._resolve(records, "rejected", **findings)
        self._still_open(rejections, causes, rejections["reasons"])
        same = nulls(records["correction"]) & _same(_joined(records["was_reasons"]), _joined(rejections["reasons"]))
        for was, now in (("was_event", "event_id"), ("was_value", "fingerprint"), ("was_owner", "owner")):
            same &= _same(records[was], rejections[now])
        self._refiled += int((~same).sum())

    def _still_open(self, records: pa.Table, causes: pa.Array, reasons: pa.ChunkedArray) -> None:
        self._causes.update(tally(causes))
        self._listed["rejected"].add(records, why=causes, reasons=reasons)

    def _resolve(self, records: pa.Table, state: str, **findings: Any) -> None:
        self._counts[state] += len(records)
        self._write(records, state, **findings)

    def _write(self, records: pa.Table, state: str, **findings: Any) -> None:
        if self._approval and len(records):
            findings.setdefault("contract_version", self._contract.version)
            if "correction" in records.column_names:
                secret, ids = self._chosen.secret, flat(records["record_id"])
                findings["correction"] = secret.seal_each(flat(records["correction"]), ids)
            if self._contract.cases:
                findings.setdefault(VARIANT, None)
            self._rows.add("resolutions", resolution_rows(records, state, self._approval, **findings))


def _joined(reasons: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join(reasons, " ")


def _same(one: pa.ChunkedArray, other: pa.ChunkedArray) -> Mask:
    return mask(pc.equal(one, other)) | (nulls(one) & nulls(other))


def _no_reasons(records: pa.Table) -> pa.Array:
    return pa.array([[]] * len(records), pa.list_(pa.string()))


def _value_keys(event_ids: pa.ChunkedArray, fingerprints: pa.ChunkedArray) -> pa.Array:
    return flat(pc.binary_join_element_wise(fingerprints, event_ids.cast(pa.binary()), b""))


def _history(records: pa.Table, accepted: Mask) -> pa.Table:
    prints = records["fingerprint"]
    return pa.table([records["event_id"], prints, accepted, np.zeros(len(records), bool), nulls(prints)], HISTORY)
