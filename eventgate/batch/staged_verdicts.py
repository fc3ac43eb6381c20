"""Rows that are ready to commit."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.judging.counts import Counts
from eventgate.judging.rows import VERDICT_TABLES, Judged
from eventgate.support.arrays import tally
from eventgate.support.staging import read_all, stage

EXAMPLES = 5


@dataclass(frozen=True)
class StagedVerdicts:
    shard: int
    locations: dict[str, str]
    counts: Counts
    examples: list[dict[str, Any]]

    def without(self, folder: str, event_ids: pa.Array) -> "StagedVerdicts":
        """The rest, once these events are taken out to be judged again."""
        rows = {}
        for name, location in self.locations.items():
            table = pa.Table.from_batches(read_all([location]))
            own = table["_event_id" if name == "accepted" else "event_id"]
            rows[name] = table.filter(pc.invert(pc.is_in(own, event_ids)))
        accepted, duplicates, rejected = (len(rows.get(name, ())) for name in VERDICT_TABLES)
        counts = Counts(accepted=accepted, duplicates=duplicates, rejected=rejected)
        if "rejections" in rows:
            counts.reasons.update(tally(pc.list_flatten(rows["rejections"]["reasons"])))
        return stage_verdicts(folder, self.shard, Judged(rows, counts))


def stage_verdicts(folder: str, shard: int, judged: Judged) -> StagedVerdicts:
    written = {name: stage(folder, name, [rows]) for name, rows in judged.rows.items() if len(rows)}
    examples = _examples(judged.rows["rejections"]) if "rejections" in written else []
    return StagedVerdicts(shard, written, judged.counts, examples)


def _examples(rejections: pa.Table) -> list[dict[str, Any]]:
    first = pc.select_k_unstable(rejections["record_id"], EXAMPLES, [("record_id", "ascending")])
    rows = rejections.select(["record_id", "source", "reasons", "details"])
    return [rows.slice(index, 1).to_pylist()[0] for index in first.to_pylist()]
