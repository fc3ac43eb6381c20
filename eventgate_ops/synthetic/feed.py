"""A seeded feed. Its counts follow from how it is put together, not from judging it."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from eventgate.checking.checks import check
from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.judging.counts import Counts
from eventgate.streaming.messages import attributes_json, records_of
from eventgate.support.errors import InvalidInput
from eventgate_ops.synthetic.makers import Maker, Sample
from eventgate_ops.synthetic.values import serial_values

# Of every 100 events: how many are sent twice, in conflict, invalid, unreadable, or have one invalid copy.
_MIX = {"plain": 92, "duplicate": 4, "conflict": 1, "invalid": 1, "unreadable": 1, "invalid-peer": 1}
_CHUNK = 20_000


class _Event(NamedTuple):
    maker: Maker
    values: list[Any]
    valid: Sample
    different: Sample | None


class Feed:
    """Iterate once; `counts` then says what the gate has to find, if it judges all of the feed together."""

    def __init__(self, contract: Contract, records: int, seed: int) -> None:
        self.contract, self.records, self.counts = contract, records, Counts()
        self._random = Random(seed)
        self._first = seed % 10_000 * 10**8  # feeds of different seeds share no event, where the identity has room
        self._seen: set[str] = set()
        pools: dict[Field, list[Any]] = {}
        forms = [contract.forms[case.name] for case in contract.cases] or [contract]
        self._makers = [Maker(contract, form, self._random, pools) for form in forms]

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
        if kind == "unreadable":
            counts.rejected += 1
            return [valid._replace(payload=valid.payload[:-1])]
        if kind == "invalid" and event.maker.breakable:
            counts.rejected += 1
            return [event.maker.broken(event.values)]
        if kind == "conflict" and room > 1 and event.different:
            counts.rejected += 2
            return [valid, event.different]
        if kind == "invalid-peer" and room > 1 and event.maker.breakable:
            held = self.contract.spec.on_invalid_peer == "hold"
            counts.rejected += 1 + held
            counts.accepted += not held
            return [valid, event.maker.broken(event.values)]
        copies = 2 if kind == "duplicate" and room > 1 else 1
        counts.accepted += 1
        counts.duplicates += copies - 1
        return [valid] * copies

    def _events(self, count: int) -> list[_Event]:
        """New events whose records are each valid alone, rules included."""
        for _ in range(5):
            size = max(count, 200)
            columns = [serial_values(field, self._random, self._first, size) for field in self.contract.identity]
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
        messages = [(f"{index:09d}", s.payload, attributes_json(s.attributes), 0) for index, s in enumerate(samples)]
        checked = (
            check(self.contract, records_of(messages))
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
                events.append(_Event(makers[index], row, samples[index], different))
        return events
