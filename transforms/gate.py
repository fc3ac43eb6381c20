"""The whole gate as one transform, with ordinary rows as its outputs."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import apache_beam as beam
import pyarrow as pa

from eventgate.checking.slot_values import field_columns
from eventgate.cloud.bigquery_schema import fields_of
from eventgate.contract import Contract
from eventgate.judging.rows import VERDICT_TABLES, verdict_tables
from eventgate.judging.tables import METRICS
from eventgate.loading import load_contract
from eventgate.store import Store, open_store
from eventgate.store.bigquery.append import Appender
from eventgate.support.durations import Duration
from eventgate.support.errors import InvalidInput
from eventgate.support.run_ids import new_run_id
from eventgate.support.secret import read_secret

from .batches import Batch, decoded
from .count import Count
from .group import GroupByEvent
from .launch import appender_for, record_launch, refuse_unfit, stored_names
from .parse import Parse
from .schema_rows import converter, row_fields, row_type
from .settings import MEMORY, SHARDS, WINDOW
from .write import Write


class GateOutputs(NamedTuple):
    """PCollections of rows, with the columns of the tables of the same names. Also read as `outputs["accepted"]`."""

    accepted: beam.PCollection
    duplicates: beam.PCollection
    rejections: beam.PCollection
    metrics: beam.PCollection

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else tuple.__getitem__(self, key)


class Gate(beam.PTransform):
    """Checks, groups and counts bytes, text, dicts, rows with named fields, `PubsubMessage`s or Kafka's records.

    Each record comes out once, as accepted, duplicate or rejected, when its window closes. The time received is the
    element's timestamp. `window` defaults to 60 seconds for a stream; a bounded input is by default judged all
    together. Earlier windows are remembered for at least `memory`, and late data is judged, never dropped. A mistake in
    the contract or the settings, or a missing secret, raises InvalidInput before the pipeline runs. An element of any
    other type raises TypeError, and so fails its bundle.

    With `schema`, the rows have a Beam schema. With a `store` on BigQuery they are also written there, as by the
    template: a retry may write a row twice, which changes no view.
    """

    def __init__(
        self,
        contract: Contract | str = "payments",
        *,
        window: Duration | None = None,
        memory: Duration = MEMORY,
        run_id: str | None = None,
        shards: int = SHARDS,
        schema: bool = False,
        store: str | None = None,
        evidence_dir: str | None = None,
    ) -> None:
        super().__init__()
        contract, run_id = load_contract(contract), run_id or new_run_id("gate")
        read_secret(contract.secret)
        if store is not None and not str(store).startswith("bq://"):
            raise InvalidInput(
                "store must be bq://project.dataset; for DuckDB use `eventgate stream` or `eventgate run`"
            )
        if evidence_dir and not store:
            raise InvalidInput("evidence_dir is for what a store cannot take; give a store too, or leave it out")
        self._contract, self._run_id, self._schema = contract, run_id, schema
        self._window, self._memory, self._shards = window, memory, shards
        self._store, self._evidence_dir = open_store(store) if store else None, evidence_dir
        self._parse_stream = Parse(contract, window=WINDOW if window is None else window, shards=shards)
        self._parse_bounded = Parse(contract, window=window, shards=shards)
        self._count = Count(run_id=run_id, memory=memory)

    def bigquery_schema(self, output: str = "accepted") -> dict[str, Any]:
        """For `WriteToBigQuery(schema=…)`: a table that takes the rows of one output under `schema=True`."""
        if output not in GateOutputs._fields:
            raise InvalidInput(f"there is no output {output!r}; use one of {', '.join(GateOutputs._fields)}")
        return {"fields": [field.to_api_repr() for field in fields_of(self._row_fields(output))]}

    def expand(self, messages: beam.PCollection) -> Any:
        appender, stored_as = self._launch(messages, self._store) if self._store else (None, {})
        parsed = messages | "Parse" >> (self._parse_bounded if messages.is_bounded else self._parse_stream)
        judged = (parsed.main, parsed.quarantine) | "Group" >> GroupByEvent(
            self._contract, run_id=self._run_id, memory=self._memory, shards=self._shards, stored_as=stored_as
        )
        rows = (
            judged.batches
            | "Fix" >> beam.Reshuffle()  # so that a retry of the user's own sink cannot reach another verdict
            | "As rows" >> beam.FlatMap(_rows, self._contract, stored_as).with_outputs(*VERDICT_TABLES)
        )
        tallies = judged.tallies
        if appender:
            tallies = (tallies, judged.batches | "Write verdicts" >> Write(appender)) | "All tallies" >> beam.Flatten()
        outputs = GateOutputs(rows.accepted, rows.duplicates, rows.rejections, tallies | "Count" >> self._count)
        if appender:
            _ = outputs.metrics | "Write counts" >> Write(appender)
        if self._schema:
            return GateOutputs(*(self._with_schema(name, outputs[name]) for name in GateOutputs._fields))
        return outputs

    def _launch(self, messages: beam.PCollection, store: Store) -> tuple[Appender, Mapping[str, str]]:
        options, contract = messages.pipeline.options, self._contract
        refuse_unfit(options, contract, store)
        appender = appender_for(options, contract, store, self._evidence_dir, "evidence_dir")
        window = self._window or (None if messages.is_bounded else WINDOW)
        record_launch(
            options, contract, appender, run_id=self._run_id, window=window, memory=self._memory, shards=self._shards
        )
        return appender, stored_names(options, contract, store)

    def _row_fields(self, output: str) -> pa.StructType:
        if output == "metrics":
            return row_fields(METRICS.schema(stamped=False))
        rows = verdict_tables(self._contract)[output].schema().empty_table()
        return row_fields((field_columns(self._contract, rows) if output == "accepted" else rows).schema)

    def _with_schema(self, output: str, rows: beam.PCollection) -> beam.PCollection:
        fields = self._row_fields(output)
        return rows | f"Schema of {output}" >> beam.Map(converter(fields)).with_output_types(row_type(fields))


def _rows(batch: Batch, contract: Contract, stored_as: Mapping[str, str]) -> Iterator[Any]:
    table, _, _, data = batch
    rows = decoded(data)
    if table == "accepted":
        rows = field_columns(contract, rows.rename_columns({stored: own for own, stored in stored_as.items()}))
    return (beam.pvalue.TaggedOutput(table, row) for row in rows.to_pylist())
