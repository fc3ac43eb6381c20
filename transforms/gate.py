"""The whole gate as one transform, with ordinary rows as its outputs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import apache_beam as beam

from eventgate.checking.slot_values import field_columns
from eventgate.contract import Contract
from eventgate.judging.rows import VERDICT_TABLES
from eventgate.loading import load_contract
from eventgate.support.durations import Duration
from eventgate.support.run_ids import new_run_id
from eventgate.support.secret import read_secret

from .batches import Batch, decoded
from .count import Count
from .group import GroupByEvent
from .parse import Parse
from .settings import MEMORY, SHARDS, WINDOW


class GateOutputs(NamedTuple):
    """PCollections of dicts, with the columns of the tables of the same names. Also read as `outputs["accepted"]`."""

    accepted: beam.PCollection
    duplicates: beam.PCollection
    rejections: beam.PCollection
    metrics: beam.PCollection

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else tuple.__getitem__(self, key)


class Gate(beam.PTransform):
    """Checks, groups and counts a PCollection of bytes, `PubsubMessage`s or dicts.

    Each record comes out once, as accepted, duplicate or rejected, when its window closes. The time received is the
    element's timestamp. `window` defaults to 60 seconds for a stream; a bounded input is by default judged all
    together. Earlier windows are remembered for at least `memory`, and late data is judged, never dropped. A mistake in
    the contract or the settings, or a missing secret, raises InvalidInput here, before the pipeline runs.
    """

    def __init__(
        self,
        contract: Contract | str = "payments",
        *,
        window: Duration | None = None,
        memory: Duration = MEMORY,
        run_id: str | None = None,
        shards: int = SHARDS,
    ) -> None:
        super().__init__()
        contract, run_id = load_contract(contract), run_id or new_run_id("gate")
        read_secret(contract.secret)
        self._contract = contract
        self._parse_stream = Parse(contract, window=WINDOW if window is None else window, shards=shards)
        self._parse_bounded = Parse(contract, window=window, shards=shards)
        self._group = GroupByEvent(contract, run_id=run_id, memory=memory, shards=shards)
        self._count = Count(run_id=run_id, memory=memory)

    def expand(self, messages: beam.PCollection) -> Any:
        parsed = messages | "Parse" >> (self._parse_bounded if messages.is_bounded else self._parse_stream)
        judged = (parsed.main, parsed.quarantine) | "Group" >> self._group
        rows = (
            judged.batches
            | "Fix" >> beam.Reshuffle()  # so that a retry of the user's own sink cannot reach another verdict
            | "As rows" >> beam.FlatMap(_rows, self._contract).with_outputs(*VERDICT_TABLES)
        )
        return GateOutputs(rows.accepted, rows.duplicates, rows.rejections, judged.tallies | "Count" >> self._count)


def _rows(batch: Batch, contract: Contract) -> Iterator[Any]:
    table, _, _, data = batch
    rows = field_columns(contract, decoded(data)) if table == "accepted" else decoded(data)
    return (beam.pvalue.TaggedOutput(table, row) for row in rows.to_pylist())
