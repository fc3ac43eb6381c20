"""The three kinds of side: files, a store and a BigQuery table. Each hands out its rows as pieces of work."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from eventgate.contract import Contract
from eventgate.contract.sizes import capacity
from eventgate.fields import Field, places_of
from eventgate.formats.files import InputFile, Split, find_files, plan_file
from eventgate.formats.files.csv_header import column_problem
from eventgate.formats.files.held_names import held_names
from eventgate.formats.files.planning import SPLIT_BYTES, plan, refuse_messages, with_folders
from eventgate.formats.files.reading import read_records_and_settings
from eventgate.formats.payloads.column_names import match_columns
from eventgate.store import Scope, is_store, open_store
from eventgate.store.questions.events import Extract
from eventgate.support.errors import InvalidInput
from eventgate.support.secret import read_secret
from eventgate.support.sql import SqlSyntax
from eventgate_ops.reconcile.reading import Reading
from eventgate_ops.reconcile.request import Request
from eventgate_ops.render.masking import Masking

Work = Callable[[], pa.Table]
"""Gives `values`, by the columns of the side's own contract; and for rows that were checked, `faults` and more."""


class Side(ABC):
    kind: str
    keeps_null_arrays = True

    def __init__(self, address: str, request: Request, contract: Contract) -> None:
        self.address, self.request, self.contract = address, request, contract
        self.fields = {field: self._counterpart(field) for field in request.needed}
        """For each field of the request's contract, this side's."""
        self.unread = [field.column for field in contract.stored.fields if field not in self.fields.values()]

    @abstractmethod
    def work(self, scratch: str) -> Iterator[tuple[Work, Contract]]:
        """Each piece, with the contract that its faults refer to."""

    def plan(self) -> dict[str, Any]:
        return {"address": self.address, "kind": self.kind, "sql": None, "estimatedBytes": None, "lowerBound": False}

    def _counterpart(self, field: Field) -> Field:
        fields = self.contract.stored.fields
        by_column = {own.column.lower(): own for own in fields}
        own = by_column.get(field.column.lower()) or {own.name: own for own in fields}.get(field.name)
        if own is None:
            fix = f"give its field `column: {field.column}`, or leave it out with --columns"
            raise InvalidInput(f"the contract of {self.address} has nothing to compare with {field.name}; {fix}")
        if not field.can_compare_with(own):
            raise InvalidInput(
                f"{field.name} is {field.column_type}, and {own.column_type} in {self.address}; "
                "give it the same type in both contracts, or leave it out with --columns"
            )
        return own

    def _reading(self, names: list[str], *, only_needed: bool = False) -> Reading:
        only_needed |= self.request.columns is not None
        return Reading.of(self.contract, self.fields.values(), names, only_needed=only_needed)

    def secret_check(self) -> str | None:
        """Of the secret that made this side's hashes."""
        return read_secret(self.contract.secret).check


class Files(Side):
    kind = "files"

    def __init__(self, address: str, request: Request, contract: Contract) -> None:
        super().__init__(address, request, contract)
        self.locations = find_files([address])

    def work(self, scratch: str) -> Iterator[tuple[Work, Contract]]:
        for location in self.locations:
            file = self._planned(location, scratch)
            refuse_messages(self.contract, file)
            file = with_folders(self.contract, file, location)
            names = held_names(file)
            names += [name for name, _ in file.partitions if name not in names]
            reading = self._reading(names)
            if file.csv and (problem := column_problem(names, reading.contract.common)):
                raise InvalidInput(f"{location}: {problem.partition(';')[0]}; add it, or leave it out with --columns")
            for split in file.splits:
                yield partial(_checked_split, reading, split), reading.contract

    def _planned(self, location: str, scratch: str) -> InputFile:
        """The header is the line that names the identity, in either way."""
        spec, errors = self.contract.spec, []
        identity = [self.fields[field] for field in self.request.identity]
        for names in ([], [field.column for field in identity]):
            fields = Reading.of(self.contract, identity, names, only_needed=True).contract.fields
            try:
                return plan(location, spec.files, fields, scratch, capacity(self.contract, SPLIT_BYTES), spec.max_bytes)
            except InvalidInput as error:
                errors.append(error)
                if "required column absent" not in str(error):
                    raise
        raise errors[0]


class Messages(Files):
    """Files of Pub/Sub messages, which are read as the contract has them, attributes included."""

    def work(self, scratch: str) -> Iterator[tuple[Work, Contract]]:
        reading = Reading.of(self.contract, self.fields.values(), None, only_needed=self.request.columns is not None)
        for location in self.locations:
            for split in plan_file(self.contract, location, scratch=scratch, envelope=True).splits:
                yield partial(_checked_split, reading, split), reading.contract


def _checked_split(reading: Reading, split: Split) -> pa.Table:
    records, read_as = read_records_and_settings(split, received_at=datetime.now(UTC))
    return reading.of_records(records, read_as) if len(records) else records


class StoreSide(Side):
    """The view `events`, at one time. Its values passed the gate, so they are not checked again."""

    kind = "store"

    def __init__(self, address: str, request: Request) -> None:
        self.store = open_store(address, max_bytes=request.max_bytes)
        self.catalog = self.store.existing()
        super().__init__(address, request, self.catalog.contract)
        if [self.fields[field] for field in request.identity] != list(self.contract.stored.identity):
            raise InvalidInput(f"{address} has another identity than {request.contract.name}; check --contract")
        self.keeps_null_arrays = self.store.capabilities.keeps_null_arrays
        self.scope = Scope(as_of=request.as_of or self.store.repeatable_now(self.catalog))
        time = request.event_time and self.fields[request.event_time]
        erasable = Masking.of(self.catalog).hides_event_ids  # an erasure clears those columns, and leaves the id
        self._extract = Extract(tuple(self.fields.values()), self.scope, time, request.bounds, with_ids=erasable)

    def secret_check(self) -> str | None:
        return self.catalog.sealing.secret_check if self.catalog.sealing else None

    def work(self, scratch: str) -> Iterator[tuple[Work, Contract]]:
        for rows in self.store.events.read(self._extract):
            ids = {"_event_id": rows["_event_id"]} if self._extract.with_ids else {}
            yield partial(pa.table, {"values": rows.to_struct_array(), **ids}), self.contract

    def plan(self) -> dict[str, Any]:
        cost = self.store.events.cost(self._extract)
        # Rows that were just streamed are in no dry run, nor is the query that explains missing events.
        return super().plan() | ({"sql": cost.sql, "estimatedBytes": cost.bytes, "lowerBound": True} if cost else {})


class TableSide(Side):
    kind, keeps_null_arrays = "table", False

    def __init__(self, address: str, request: Request, contract: Contract) -> None:
        from eventgate.cloud.bigquery_tables import select_sql, table_types

        super().__init__(address, request, contract)
        types = table_types(address)
        if types is None:
            raise InvalidInput(f"there is no table {address}; check the name")
        names = list(types)
        self.reading = self._reading(names, only_needed=len(self.fields) < len(contract.stored.fields))
        fields = self.reading.contract.fields
        found = {name: names[at] for name, at in match_columns(fields, names).positions.items()}
        for field in places_of(fields):  # a json field may be a whole record
            if member := next((name for name in names if name.startswith(".".join(field.path) + ".")), None):
                found.setdefault(field.name, member)
        required = (field for field in self.reading.contract.common if field.spec.required)
        if absent := [field.name for field in required if not any(place.name in found for place in field.places)]:
            raise InvalidInput(f"{address} has no column for {absent[0]}; add it, or leave it out with --columns")
        read = dict.fromkeys(name.partition(".")[0] for name in found.values())
        self.unread = [name for name in dict.fromkeys(name.partition(".")[0] for name in names) if name not in read]
        self.sql = select_sql(address, read)
        time = request.event_time and self.fields[request.event_time]
        if time and not time.other_paths and types.get(found.get(time.name, "")) == time.column_type.sql("bigquery"):
            syntax = SqlSyntax("bigquery")
            self.sql += syntax.unless_outside(".".join(map(syntax.quote, found[time.name].split("."))), *request.bounds)

    def work(self, scratch: str) -> Iterator[tuple[Work, Contract]]:
        from eventgate.cloud.bigquery_tables import read_batches

        for rows in filter(len, read_batches(self.address, self.sql, self.request.max_bytes)):
            yield partial(self.reading.of_table, rows), self.reading.contract

    def plan(self) -> dict[str, Any]:
        from eventgate.cloud.bigquery_tables import estimate

        size, lower_bound = estimate(self.address, self.sql)
        return super().plan() | {"sql": self.sql, "estimatedBytes": size, "lowerBound": lower_bound}


def open_side(address: str, request: Request, contract: Contract | None = None, envelope: str | None = None) -> Side:
    if envelope:
        if is_store(address) or address.startswith("bq://"):
            raise InvalidInput(f"{address} is not a file; leave out --envelope, or make the messages the source")
        return Messages(address, request, request.contract)
    if is_store(address):
        if contract:
            raise InvalidInput(f"{address} is a store, which has its own contract; leave out --target-contract")
        return StoreSide(address, request)
    return (TableSide if address.startswith("bq://") else Files)(address, request, contract or request.contract)
