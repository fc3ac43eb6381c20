"""The step after the shuffle: judges each shard's window against its memory of earlier ones."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.coders import BytesCoder
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer
from apache_beam.utils.timestamp import Timestamp

from eventgate.checking.rules.lookups import refresh_lookups
from eventgate.contract import Contract
from eventgate.judging.counts import Counts
from eventgate.judging.redeliveries import without_redeliveries
from eventgate.judging.rows import as_stored, rows_of, stamped, verdict_tables
from eventgate.judging.verdicts import Verdicts
from eventgate.loading import load_contract
from eventgate.streaming.messages import header, records_from, time_of, unpack
from eventgate.streaming.slices import judge_in_slices
from eventgate.support.durations import Duration
from eventgate.support.secret import read_secret

from .batches import Batch, encoded
from .counters import add_to_counters
from .direct_runner import TimedDoFn, hold_watermark_for_timers
from .open_windows import OpenWindows
from .parse import Piece
from .settings import BUFFER_BYTES, COMMIT_BYTES, MEMORY, SHARDS, whole_milliseconds
from .shard_state import RING, Ledger, ShardMemory, read_ledger
from .tallies import Tally

_PACK_ABOVE = 4
"""Rows are packed if they are this many times as large as their window's pieces."""


class GroupByEvent(beam.PTransform):
    """Judges `(main, quarantine)` from `Parse`. Gives `batches` for `Write` and `tallies` for `Count`.

    The records of a window are judged together when the watermark passes its end, whatever their order. Earlier
    windows are remembered for at least `memory`. Late data is judged as it comes, and a retried bundle reaches the same
    verdicts. `shards` must be the number that `Parse` has: it is in the step's label, so that Dataflow refuses an
    update that would send events to shards which do not remember them.
    """

    def __init__(
        self,
        contract: Contract | str,
        *,
        run_id: str,
        memory: Duration = MEMORY,
        shards: int = SHARDS,
        source: str | None = None,
        stored_as: Mapping[str, str] | None = None,
        streaming: bool | None = None,
    ) -> None:
        super().__init__()
        self._settings = (load_contract(contract), run_id, whole_milliseconds(memory), source, dict(stored_as or {}))
        self._shards, self._streaming = shards, streaming

    def expand(self, parsed: Any) -> Any:
        pieces = parsed | "Both outputs" >> beam.Flatten()
        hold_watermark_for_timers(pieces.pipeline)
        pieces.element_type = beam.typehints.KV[int, bytes]
        streaming = not pieces.is_bounded if self._streaming is None else self._streaming
        judging = beam.ParDo(_JudgeFn(*self._settings, streaming)).with_outputs("tallies", main="batches")
        judged = pieces | f"Judge in {self._shards} shards" >> judging
        judged.tallies.element_type = bytes  # as those of `Write`, which are flattened with them
        return judged


_LEDGER = beam.DoFn.StateParam(ReadModifyWriteStateSpec("ledger", BytesCoder()))
_HEAD = beam.DoFn.StateParam(ReadModifyWriteStateSpec("head", BytesCoder()))
_MARKS = beam.DoFn.StateParam(BagStateSpec("marks", BytesCoder()))
_BUFFER = beam.DoFn.StateParam(BagStateSpec("buffer", BytesCoder()))
_M = [beam.DoFn.StateParam(BagStateSpec(f"memory{index}", BytesCoder())) for index in range(RING)]
_DUE = TimerSpec("due", TimeDomain.WATERMARK)
_TIMER = beam.DoFn.TimerParam(_DUE)


def _forget_at(ledger: Ledger) -> int | None:
    """When a shard that gets no more messages clears its memory. One that does clears it slot by slot, as it judges."""
    return max((span.expires for span in ledger.spans), default=None)


class _JudgeFn(TimedDoFn):
    """One timer serves both duties, closing windows and expiring memory, so that their order is certain.

    Beam hands over each bag of the ring as a parameter of its own.
    """

    def __init__(
        self,
        contract: Contract,
        run_id: str,
        memory: int,
        source: str | None,
        stored_as: dict[str, str],
        streaming: bool,
    ) -> None:
        self.contract, self.run_id, self.memory, self.source = contract, run_id, memory, source
        self.stored_as, self.streaming = stored_as, streaming
        self.start_bundle()

    def start_bundle(self) -> None:
        self.put_out: Counter[int] = Counter()  # bytes of early verdicts, by shard

    def process(
        self,
        element: Piece,
        state: Any = _LEDGER,
        head: Any = _HEAD,
        buffer: Any = _BUFFER,
        marks: Any = _MARKS,
        timer: Any = _TIMER,
        m0: Any = _M[0],
        m1: Any = _M[1],
        m2: Any = _M[2],
        m3: Any = _M[3],
        m4: Any = _M[4],
        m5: Any = _M[5],
        m6: Any = _M[6],
        m7: Any = _M[7],
    ) -> Iterable[Any]:
        shard, piece = element
        windows = _open_windows(state, head, buffer, marks)
        windows.add(piece)
        end = header(piece)[1]
        if windows.head.due is None or end < windows.head.due:
            windows.head.due = end
            timer.set(Timestamp(micros=end))
        outputs: list[Any] = []
        if self.streaming and windows.head.waiting > BUFFER_BYTES and self.put_out[shard] < COMMIT_BYTES:
            memory = ShardMemory(read_ledger(state), (m0, m1, m2, m3, m4, m5, m6, m7), self.memory)
            outputs, size = self._close(shard, windows, memory, None)
            self.put_out[shard] += size
            state.write(memory.ledger.encode())
        windows.save()
        return outputs

    @on_timer(_DUE)
    def due(
        self,
        shard: Any = beam.DoFn.KeyParam,
        state: Any = _LEDGER,
        head: Any = _HEAD,
        buffer: Any = _BUFFER,
        marks: Any = _MARKS,
        timer: Any = _TIMER,
        m0: Any = _M[0],
        m1: Any = _M[1],
        m2: Any = _M[2],
        m3: Any = _M[3],
        m4: Any = _M[4],
        m5: Any = _M[5],
        m6: Any = _M[6],
        m7: Any = _M[7],
        now: Any = beam.DoFn.TimestampParam,
    ) -> Iterable[Any]:
        windows, ledger = _open_windows(state, head, buffer, marks), read_ledger(state)
        memory = ShardMemory(ledger, (m0, m1, m2, m3, m4, m5, m6, m7), self.memory)
        if ledger.window:  # also where every window is judged early, before its timer
            memory.expire(min(now.micros, windows.next_end() or now.micros) - ledger.window)
        outputs, _ = self._close(shard, windows, memory, None if self.streaming and windows.is_costly() else now.micros)
        next_end = windows.next_end()
        windows.head.due = next_end if next_end is not None else _forget_at(ledger)
        if windows.head.due is not None:
            timer.set(Timestamp(micros=windows.head.due))
        windows.save()
        state.write(ledger.encode())
        return outputs

    def _close(self, shard: int, windows: OpenWindows, memory: ShardMemory, now: int | None) -> tuple[list[Any], int]:
        """Judge the windows that end by `now`, or all of them, until a commit is full. Also gives the bytes put out."""
        outputs: list[Any] = []
        size = 0
        for start, end, pieces in windows.close(now):
            if now is not None:  # before its timer, the watermark may be far behind a window
                memory.expire(start)
            batches, counts = self._judge(shard, memory, start, end, pieces)
            add_to_counters(counts)
            counts.received = sum(header(piece)[2] for piece in pieces)
            outputs += [*batches, beam.pvalue.TaggedOutput("tallies", Tally(start, end, counts).encode())]
            if (size := size + sum(len(batch[3]) for batch in batches)) >= COMMIT_BYTES:
                break
        if now is not None and not outputs and not windows.head.waiting and now >= (_forget_at(memory.ledger) or now):
            memory.expire(now)
        memory.close()
        return outputs, size

    def _judge(
        self, shard: int, memory: ShardMemory, start: int, end: int, pieces: list[bytes]
    ) -> tuple[list[Batch], Counts]:
        contract, ledger = self.contract, memory.ledger
        if self.streaming:
            refresh_lookups(contract)
        ledger.judgings, ledger.window = ledger.judgings + 1, end - start
        # The views take a record's earliest verdict, so a shard's times must rise even if it moves to a slower clock.
        ledger.judged_at = max(time.time_ns() // 1000, ledger.judged_at + 1)
        salt, secret = f"{self.run_id} {shard} {ledger.judgings}", read_secret(self.contract.secret)
        delivered = records_from(unpack(pieces), source=self.source, salt=salt, secret=secret)
        records, redelivered = without_redeliveries(delivered)
        batches: list[Batch] = []
        counts, message_bytes = Counts(redelivered=redelivered), sum(map(len, pieces)) / len(delivered)
        for verdicts in judge_in_slices(contract, records, memory.recall):
            tables, found = self._rows(verdicts, ledger.judged_at)
            counts += found
            pack = sum(rows.nbytes for rows in tables.values()) > _PACK_ABOVE * message_bytes * len(verdicts.checked)
            batches += [(name, start, end, data) for name, rows in tables.items() for data in encoded(rows, pack=pack)]
        memory.remember(verdicts.history, start, end)
        return batches, counts

    def _rows(self, verdicts: Verdicts, judged_at: int) -> tuple[dict[str, pa.Table], Counts]:
        judged = rows_of(self.contract, verdicts, self.run_id)
        # Named here, so that a batch which outlives an update of the contract still fits its columns.
        tables = {
            name: as_stored(name, stamped(table, judged.rows[name], time_of(judged_at)), self.stored_as)
            for name, table in verdict_tables(self.contract).items()
            if len(judged.rows[name])
        }
        return tables, judged.counts


def _open_windows(ledger_state: Any, head: Any, buffer: Any, marks: Any) -> OpenWindows:
    windows = OpenWindows(head, buffer, marks)
    if windows.is_new:
        earlier = read_ledger(ledger_state)
        windows.head.waiting, windows.head.due = earlier.buffered, earlier.due
    return windows
