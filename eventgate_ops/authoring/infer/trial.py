"""Judges a sample by its draft, as a run would, and says what is rejected."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from eventgate.checking.checks import check, reasons_of
from eventgate.contract import Contract
from eventgate.contract.reasons import CONFLICT, SHAPE, Reason
from eventgate.formats.files import Sample
from eventgate.judging.verdicts import judge
from eventgate.support import strict_json
from eventgate_ops.authoring.infer.fields import value_at

_MOST_NAMED = 5


class Rejected(NamedTuple):
    code: str
    lines: list[int]
    """Of all its records. In a document, Parquet or Avro they are row numbers."""
    why: str

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines[:_MOST_NAMED])) + (", ..." if len(self.lines) > _MOST_NAMED else "")
        count = f"{len(self.lines):,} records (lines {lines})" if len(self.lines) > 1 else f"1 record (line {lines})"
        return f"{count} would be rejected as {self.code}: {self.why}"


class Trial(NamedTuple):
    accepted: int
    duplicates: int
    rejected: int
    reasons: list[Rejected]
    """The commonest first."""


def try_draft(contract: Contract, sample: Sample) -> Trial:
    verdicts = judge(contract, check(contract, sample.records, read_as=sample.read_as))
    rows = np.flatnonzero(verdicts.rejected)
    rejected = verdicts.checked.select(["record_id", "line", "event_id", "faults"]).take(rows).to_pylist()
    lines: dict[str, set[int]] = defaultdict(set)
    reasons: dict[str, Reason] = {}
    rivals = defaultdict(list)
    for record, group_faults in zip(rejected, verdicts.group_faults[rows].tolist(), strict=True):
        for reason in reasons_of(contract, int.from_bytes(record["faults"] or b"", "little") | group_faults):
            lines[reasons.setdefault(reason.code, reason).code].add(record["line"])
            if reason.code == CONFLICT.kind and record["record_id"] in sample.by_id:
                rivals[record["event_id"]].append(sample.by_id[record["record_id"]])
    why = {code: reason.message for code, reason in reasons.items()}
    if rivals:
        why[CONFLICT.kind] = _conflict_advice(contract, list(rivals.values()))
    if contract.spec.entity and SHAPE.kind in why:
        why[SHAPE.kind] += "; if it is the null that follows a delete, set tombstones.on.delete=false in the connector"
    found = [
        Rejected(code, sorted(lines[code]), why[code]) for code in sorted(lines, key=lambda code: -len(lines[code]))
    ]
    return Trial(int(verdicts.accepted.sum()), int(verdicts.duplicate.sum()), len(rows), found)


def _conflict_advice(contract: Contract, events: list[list[dict[str, object]]]) -> str:
    differing = {
        ".".join(field.path): None
        for field in contract.fields
        if field.spec.compare and field not in contract.identity
        if any(len({strict_json.dumps(value_at(row, field.path)) for row in rows}) > 1 for rows in events[:100])
    }
    names = ", ".join(list(differing)[:_MOST_NAMED])
    return (
        f"they share an identity and differ in {names}. If they are different events, "
        "add a field to the identity; if they are resends, set `compare: false` on what differs"
    )
