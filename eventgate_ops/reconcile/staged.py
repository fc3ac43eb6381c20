"""One side, checked and written to scratch files in the types of the request's contract."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import reasons_of
from eventgate.checking.event_ids import event_ids
from eventgate.checking.fingerprint import canonical_bytes
from eventgate.checking.protected_values import hashed
from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.fields.hashed import HashField
from eventgate.support.arrays import Mask, flat, mask, null_unless, nulls
from eventgate.support.staging import read_all, stage
from eventgate_ops.reconcile.request import Request, zone_of
from eventgate_ops.reconcile.sides import Side, Work
from eventgate_ops.render.masking import Masking

NAMED = 5
_THREADS = 4
_QUARTER_HOUR = timedelta(minutes=15)  # every zone's days begin on one
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Layout:
    """The staged columns: `event_id`, `valid`, each field's value, and the form it is compared in if that differs."""

    request: Request
    masking: Masking
    empty_is_null: bool
    """BigQuery cannot tell an empty array from null."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(dict.fromkeys((*self.request.compared, *self.request.totalled)))

    def value(self, field: Field) -> str:
        return f"value_{self.fields.index(field)}"

    def key(self, field: Field) -> str:
        return self.value(field) if field.is_scalar else f"key_{self.fields.index(field)}"

    @property
    def schema(self) -> pa.Schema:
        types = {self.key(field): pa.binary() for field in self.fields}
        types |= {self.value(field): field.column_type.arrow() for field in self.fields}
        return pa.schema({"event_id": pa.string(), "valid": pa.bool_()} | types)


@dataclass
class StagedSide:
    files: list[str] = field(default_factory=list)
    rows: int = 0
    """In the slice, invalid ones too."""
    invalid: int = 0
    first_invalid: list[tuple[str, str]] = field(default_factory=list)
    """Each row's place with its reason codes, and what its first reason expects."""
    unidentified: int = 0
    untimed: int = 0
    """Left out of a slice, since they have no event time."""
    days_inside: set[date] = field(default_factory=set)
    days_outside: set[date] = field(default_factory=set)

    def add(self, other: "StagedSide") -> None:
        for name, value in vars(other).items():
            own = getattr(self, name)
            setattr(self, name, own | value if isinstance(value, set) else own + value)
        del self.first_invalid[NAMED:]

    def reader(self, layout: Layout) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(layout.schema, read_all(self.files))


def stage_sides(sides: list[Side], layout: Layout, scratch: str) -> list[StagedSide]:
    """Pieces are checked on threads, since Arrow does the work, and only a few are in memory at a time."""
    # The engine that evaluates rules serves one thread.
    threads = 1 if any(side.contract.spec.rules for side in sides) else min(_THREADS, os.cpu_count() or 1)
    staged = [StagedSide() for _ in sides]
    running: deque[tuple[StagedSide, Future[StagedSide]]] = deque()

    def finish(leave: int) -> None:
        while len(running) > leave:
            total, piece = running.popleft()
            total.add(piece.result())

    with ThreadPoolExecutor(threads) as pool:
        for side, total in zip(sides, staged, strict=True):
            for work, contract in side.work(scratch):
                running.append((total, pool.submit(_stage_piece, work, contract, side, layout, scratch)))
                finish(leave=2 * threads)
        finish(leave=0)
    return staged


def _stage_piece(work: Work, contract: Contract, side: Side, layout: Layout, scratch: str) -> StagedSide:
    checked, request, piece = work(), layout.request, StagedSide()
    if not len(checked):
        return piece
    own = flat(checked["values"])
    read = dict(zip(own.type.names, own.flatten(), strict=True))
    values = {wanted: _retyped(read[held.column], held, wanted, request) for wanted, held in side.fields.items()}
    unfit = {f: nulls(values[f]) & ~nulls(read[held.column]) for f, held in side.fields.items()}
    invalid = ~nulls(checked["faults"]) if "faults" in checked.column_names else np.zeros(len(own), bool)
    invalid = np.logical_or.reduce([invalid, *unfit.values()])
    ids = event_ids(request.identity, [values[field] for field in request.identity])
    if "_event_id" in checked.column_names:
        ids = pc.coalesce(ids, flat(checked["_event_id"]))
    invalid |= nulls(ids)
    inside = np.ones(len(own), bool)
    if request.event_time:
        inside = _in_slice(request, values[request.event_time], invalid, piece)
    piece.rows, piece.invalid = int(inside.sum()), int((invalid & inside).sum())
    piece.unidentified = int((nulls(ids) & inside).sum())
    for row in _first(checked, invalid & inside):
        codes = [f"{field.label}-format" for field, rows in unfit.items() if rows[row]]
        piece.first_invalid.append(_described(checked.slice(row, 1), contract, codes, layout, ids[row].as_py()))
    columns = {"event_id": ids, "valid": pa.array(~invalid)}
    for wanted in layout.fields:
        columns[layout.value(wanted)] = column = values[wanted]
        if wanted.is_array and layout.empty_is_null:
            column = null_unless(column, mask(pc.greater(pc.list_value_length(column), 0)))
        if layout.key(wanted) not in columns:
            columns[layout.key(wanted)] = canonical_bytes(wanted, column)
    table, keep = pa.table(columns, layout.schema), inside & ~nulls(ids)
    piece.files.append(stage(scratch, "sides", [table if keep.all() else table.filter(keep)]))
    return piece


def _retyped(values: pa.Array, held: Field, wanted: Field, request: Request) -> pa.Array:
    """Null where the wanted type cannot hold the value exactly."""
    if held.column_type == wanted.column_type:
        return values
    if isinstance(wanted, HashField):
        return hashed(held, values, request.contract.secret)
    return wanted.parse(held.canonical(values), standard=True)


def _in_slice(request: Request, times: pa.Array, invalid: Mask, piece: StagedSide) -> Mask:
    """An invalid row whose time cannot be read may belong to the slice, so it counts as inside."""
    inside, untimed = np.ones(len(times), bool), nulls(times)
    for within, bound in zip((pc.greater_equal, pc.less), request.bounds, strict=True):
        if bound:
            inside &= mask(within(times, pa.scalar(bound, times.type))) | (untimed & invalid)
    piece.untimed = int((untimed & ~inside).sum())
    piece.days_inside = set(_days(request, times if inside.all() else times.filter(inside)))
    piece.days_outside = set(_days(request, times.filter(~inside)))
    return inside


def _days(request: Request, times: pa.Array) -> Iterator[date]:
    if times.type == pa.date32():
        yield from times.drop_null().unique().to_pylist()
        return
    zone, step = zone_of(request.contract), _QUARTER_HOUR // timedelta(microseconds=1)
    for quarter in pa.array(times.drop_null().view(pa.int64()).to_numpy() // step).unique().to_pylist():
        time = _EPOCH + quarter * _QUARTER_HOUR
        yield time.astimezone(zone).date() if 1 < time.year < 9999 else time.date()


def _first(checked: pa.Table, marked: Mask) -> list[int]:
    """In file order, which checking does not keep."""
    rows = np.flatnonzero(marked)
    if len(rows) and "line" in checked.column_names:
        rows = rows[pc.sort_indices(checked["line"].take(rows)).to_numpy()]
    return rows[:NAMED].tolist()


def _described(
    row: pa.Table, contract: Contract, codes: list[str], layout: Layout, event_id: str | None
) -> tuple[str, str]:
    (found,) = row.select([name for name in ("faults", "source", "line") if name in row.column_names]).to_pylist()
    reasons = reasons_of(contract, int.from_bytes(found.get("faults") or b"", "little"))
    place = f"{found['source']}:{found['line']}" if found.get("source") else None
    names = filter(None, [place, event_id and repr(layout.masking.event_id(event_id[:80]))])
    listed = ", ".join(sorted({*codes, *(reason.code for reason in reasons)}))
    expected = reasons[0].message if reasons else "expected a value that the source's type holds exactly"
    return f"{' '.join(names) or 'a row'} ({listed})", expected
