"""The drift that a store's open rejections show, at a cost that hardly grows with their number."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eventgate.contract import Contract
from eventgate.contract.reasons import ENVELOPE, SHAPE, SIZE, SYNTAX
from eventgate.fields import places_of
from eventgate.formats.records import make_records
from eventgate.store import Scope, Store
from eventgate.store.questions.evidence import Payload
from eventgate.store.questions.rejections import ReasonsSample
from eventgate_ops.render.masking import Masking
from eventgate_ops.schema.consumers import Consumers
from eventgate_ops.schema.findings import Finding, named_fields, summary
from eventgate_ops.schema.observation import NEW, REMOVED, new_columns, observe

SAMPLE_RECORDS = 2_000
_GROUPS, _PER_GROUP, _SAMPLE_BYTES, _LATEST_ACCEPTED = 100, 500, 8 << 20, 1_000
_WITHOUT_FIELDS = {fault.kind for fault in (ENVELOPE, SHAPE, SIZE, SYNTAX)}
"""A record that is held for any other reason, such as a rule, may also have a new key."""


def held_drift(store: Store, contract: Contract | None = None, scope: Scope | None = None) -> dict[str, Any]:
    """What `drift --json` prints without an input. The contract defaults to the store's.

    At most SAMPLE_RECORDS payloads are read. `sampled` says that there were more, and a finding's `estimated` that its
    count and window are worked out from the sample.
    """
    scope = scope or Scope()
    with store.reading():
        catalog = store.existing()
        contract, secret = contract or catalog.contract, catalog.secret(contract)
        every, total = store.rejections.sample(scope, sets=_GROUPS, ids_of_each=_PER_GROUP)
        groups = [group for group in every if _WITHOUT_FIELDS.isdisjoint(group.codes)]
        share = SAMPLE_RECORDS // max(1, len(groups))
        group_of = {record: number for number, group in enumerate(groups) for record in group.ids[:share]}
        sample = store.evidence.sample(list(group_of), scope, secret, max_bytes=_SAMPLE_BYTES)
        keeps = contract.spec.unknown_fields == "keep"
        extras = store.events.latest_unknown_keys(scope, secret, limit=_LATEST_ACCEPTED) if keeps else []
    consumers, masking = Consumers(contract), Masking.of(catalog)
    findings = list(_held(contract, consumers, masking, sample, groups, [group_of[row.record_id] for row in sample]))
    known = {name.lower() for name, _ in named_fields(contract.fields)} | {one["field"].lower() for one in findings}
    known |= {name.partition(".")[2] for name in known if contract.cases}  # an accepted row's keys name no case
    known |= {".".join(place.path).lower() for place in places_of(contract.fields)}
    kept = new_columns(extras, masking)
    findings += [one.finding(contract, consumers) for one in kept if one.name.lower() not in known]
    passed_over = total - sum(group.records for group in every)
    return summary(
        findings,
        contract=contract.name,
        contractVersion=contract.version,
        source="open rejections",
        openRejections=total,
        recordsRead=len(sample),
        sampled=bool(passed_over) or len(sample) < sum(group.records for group in groups),
    )


def _held(
    contract: Contract,
    consumers: Consumers,
    masking: Masking,
    sample: list[Payload],
    groups: list[ReasonsSample],
    of: list[int],
) -> Iterator[Finding]:
    if not sample:
        return
    ids, payloads, attributes, read_as, times = zip(*sample, strict=True)
    group = np.array(of)
    weight = np.array([one.records for one in groups])[group] / np.bincount(group)[group]
    for one in observe(contract, make_records(ids, payloads, attributes=attributes, read_as=read_as), masking)[0]:
        if one.change == NEW and contract.spec.unknown_fields != "reject":
            yield one.finding(contract, consumers)
        elif one.change != REMOVED or (one.field and one.field.spec.required):
            partial = [groups[number] for number in set(group[one.rows][weight[one.rows] > 1])]
            window = [times[row] for row in one.rows] + [end for some in partial for end in (some.oldest, some.newest)]
            facts = {"heldFrom": min(window), "heldTo": max(window), "estimated": bool(partial)}
            yield one.finding(contract, consumers, records=round(float(weight[one.rows].sum())), **facts)
