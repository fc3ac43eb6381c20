"""A seeded feed. Its counts follow from how it is put together, not from judging it."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from eventgate.checking.checks import check
from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.formats.records import attributes_json
from eventgate.judging.counts import Counts
from eventgate.streaming.messages import records_of
from eventgate.support.errors import InvalidInput
from eventgate_ops.synthetic.makers import Maker, Sample
from eventgate_ops.synthetic.values import serial_values
from eventgate_ops.synthetic.wire import Wire

# Of every 100 events: how many are sent twice, in conflict, invalid, unreadable, or have one invalid copy.
_MIX = {"plain": 92, "duplicate": 4, "conflict": 1, "invalid": 1, "unreadable": 1, "invalid-peer": 1}
_CHUNK = 20_000


class _Event(NamedTuple):
    maker: Maker
    values: list[Any]
    valid: Sample
    different: Sample | None
    invalid: Sample | None = None
    """For Avro and Protobuf, where only a check can tell that a record was broken."""


class Feed:
    """Iterate once; `counts` then says what the gate has to find, if it judges all of the feed together."""

    def __init__(self, contract: Contract, records: int, seed: int, wire: Wire | None = None) -> None:
        """Without a `wire`, payloads are JSON."""
        self.contract, self.records, self.counts = contract, records, Counts()
        self._random, self._wire = Random(seed), wire
        plain = contract.unprotected(dropping=True)
        self._checked_by = plain if wire or not contract.spec.payload else plain.with_keys(payload=None)
        self._made_by = contract = wire.fitted if wire else contract
        self._first = seed % 10_000 * 10**8  # feeds of different seeds share no event, where the identity has room
        self._seen: set[str] = set()
        pools: dict[Field, list[Any]] = {}
        forms = [contract.forms[case.name] for case in contract.cases] or [contract]
        self._makers = [Maker(contract, form, self._random, pools, wire) for form in forms]

    def __iter__(self) -> Iterator[Sample]:
        while left := self.records - self.counts.received:
            samples: list[Sample] = []
            for event in self._events(min(left, _CHUNK)):
                if len(samples) < left:
                    samples += self._deliveries(event, room=left - len(samples))
            self._random.shuffle(samples)
            self.counts.received += len(samples)
            yield from samples

    def _deliveries(self, event: _Event, room: int) -> list[Sample]:
        (kind,) = self._random.choices(list(_MIX), list(_MIX.values()))
        counts, valid = self.counts, event.valid
        breakable = event.invalid if self._wire else event.maker.breakable
        if kind == "unreadable" and not (self._wire and (self._wire.only_readable or not valid.payload)):
            counts.rejected += 1
            return [valid._replace(payload=valid.payload[:-1])]
        if kind == "invalid" and breakable:
            counts.rejected += 1
            return [event.invalid or event.maker.broken(event.values)]
        if kind == "conflict" and room > 1 and event.different:
            counts.rejected += 2
            return [valid, event.different]
        if kind == "invalid-peer" and room > 1 and breakable:
            held = self.contract.spec.on_invalid_peer == "hold"
            counts.rejected += 1 + held
            counts.accepted += not held
            return [valid, event.invalid or event.maker.broken(event.values)]
        copies = 2 if kind == "duplicate" and room > 1 else 1
        counts.accepted += 1
        counts.duplicates += copies - 1
        return [valid] * copies

    def _events(self, count: int) -> list[_Event]:
        """New events whose records are each valid alone, rules included."""
        for _ in range(5):
            size = max(count, 200)
            columns = [serial_values(field, self._random, self._first, size) for field in self._made_by.identity]
            self._first += size
            if not all(columns):
                self._first %= 10**8  # the identity may have no room for the seed
                continue
            makers = [self._makers[index % len(self._makers)] for index in range(max(map(len, columns)))]
            rows = [maker.row([column[at % len(column)] for column in columns]) for at, maker in enumerate(makers)]
            if events := self._valid(makers, rows):
                return events
        raise InvalidInput(f"cannot make up {self.records:,} records that {self.contract.name} accepts; ask for fewer")

    def _valid(self, makers: list[Maker], rows: list[list[Any]]) -> list[_Event]:
        rivals = [maker.row(row[: len(self.contract.identity)]) for maker, row in zip(makers, rows, strict=True)]
        samples = [maker.sample(row) for maker, row in zip(makers * 2, rows + rivals, strict=True)]
        if self._wire:
            samples += [
                one.broken(row) if one.breakable else one.sample(row) for one, row in zip(makers, rows, strict=True)
            ]
        messages = [(f"{index:09d}", s.payload, attributes_json(s.attributes), 0) for index, s in enumerate(samples)]
        checked = (
            check(self._checked_by, records_of(messages))
            .select(["record_id", "event_id", "fingerprint"])
            .sort_by("record_id")
        )
        ids, prints = checked["event_id"].to_pylist(), checked["fingerprint"].to_pylist()
        events = []
        for index, row in enumerate(rows):
            if prints[index] and ids[index] not in self._seen:
                self._seen.add(ids[index])
                rival = index + len(rows)
                different = samples[rival] if prints[rival] not in (None, prints[index]) else None
                broken = rival + len(rows)
                invalid = samples[broken] if self._wire and not prints[broken] and ids[broken] == ids[index] else None
                events.append(_Event(makers[index], row, samples[index], different, invalid))
        return events
