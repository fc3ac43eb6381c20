"""How a batch of records differs in shape from a contract, as the gate itself reads them."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.columns import any_fault, read_field
from eventgate.contract import Contract
from eventgate.contract.reasons import SCHEMA, STAND_ALONE
from eventgate.fields import Field
from eventgate.formats.payloads.attributes import attribute_cells
from eventgate.formats.payloads.binary.decoders import REVISION
from eventgate.formats.payloads.cells import Cell, Cells, choices
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.json_cells import rows_with
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.payloads.read_as import decoded_texts
from eventgate.formats.payloads.reading import read_cells
from eventgate.support.arrays import Mask, mask, nulls
from eventgate_ops.render.masking import Masking
from eventgate_ops.schema.consumers import Consumers
from eventgate_ops.schema.findings import ATTENTION, Finding, finding, new_case, new_column
from eventgate_ops.schema.forms import Form, common_form, json_form
from eventgate_ops.schema.remedies import remedy

MAX_NEW_COLUMNS = 100
"""A producer that uses values as keys has no end of them."""
_DESCRIBED, _TRIED = 40, 1000
_DECLARE = "declare the new form and migrate"
NEW, REMOVED, CHANGED = "new-column", "removed-column", "changed-type"
NEW_CASE, NEW_REVISION = "new-variant", "new-revision"


@dataclass(frozen=True)
class Observation:
    change: str
    name: str
    rows: Any
    """The positions of the records that show it."""
    form: Form | None = None
    field: Field | None = None
    top: Field | None = None
    remedy: str | None = None
    """What a new version could set, to accept a value of another form."""

    def finding(self, contract: Contract, consumers: Consumers, **facts: Any) -> Finding:
        if self.change == NEW_CASE:
            return new_case(contract, self.name, **facts)
        if self.change == NEW_REVISION:
            message = "its messages are held; list this revision of the schema in payload.schema, and replay"
            return finding(ATTENTION, NEW_REVISION, message, field=self.name, **facts)
        if not self.field:
            assert self.form
            return new_column(contract, self.name, self.form.type, **facts)
        facts |= {"field": self.name, "storedType": str(self.field.column_type)}
        facts |= consumers.of_field(self.field, self.top)
        if self.form:
            message = f"its records are held; have the producer change back, or {self.remedy or _DECLARE}"
            return finding(ATTENTION, CHANGED, message, arrivingType=self.form.type, example=self.form.example, **facts)
        held = "its records are held" if self.field.spec.required else "it reads as null"
        return finding(ATTENTION, REMOVED, f"{held}; have the producer send it again, or drop it and migrate", **facts)


def observe(contract: Contract, records: pa.Table, masking: Masking) -> tuple[list[Observation], Mask]:
    """Also gives the records that could be read at all. An absent field is listed even if it is optional."""
    found: dict[tuple[str, str], Observation] = {}
    readable = np.zeros(len(records), bool)
    keeping = _keeping(contract)
    for rows, form, cells in read_cells(keeping, records):
        positions, part = np.flatnonzero(rows), records.filter(rows)
        whole = ~any_fault({fault: cells.faults[fault] for fault in STAND_ALONE if fault in cells.faults}, len(part))
        readable[positions] = whole
        named = zip(form.fields, keeping.fields_of(form), strict=True)
        seen = [
            one for field, shown in named if field.path for one in _of_field(form, field, shown, cells, whole, part)
        ]
        if keeping.by and not form.case:
            seen += _new_cases(keeping.by, cells, part)
        elif cells.extra is not None:
            prefix = f"{form.case.name}." if form.case else ""
            seen += [replace(one, name=prefix + one.name) for one in new_columns(cells.extra.to_pylist(), masking)]
        seen = [replace(one, rows=one.rows[whole[one.rows]]) for one in seen]
        for one in (*seen, *(_new_revisions(part) if SCHEMA in cells.faults else ())):
            at = positions[one.rows]
            if earlier := found.get((one.change, one.name)):
                found[one.change, one.name] = replace(earlier, rows=np.concatenate([earlier.rows, at]))
            elif len(at):
                found[one.change, one.name] = replace(one, rows=at)
    return [_with_remedy(contract, one, records) for one in found.values()], readable


def _with_remedy(contract: Contract, one: Observation, records: pa.Table) -> Observation:
    if one.change != CHANGED:
        return one
    assert one.top and one.field and one.form
    spread = records.take(one.rows[:: max(1, len(one.rows) // _TRIED)])
    return replace(one, remedy=remedy(contract, one.top, one.field, one.form, spread))


def new_columns(extras: Iterable[str | None], masking: Masking) -> list[Observation]:
    """From the unknown keys of each record, as JSON."""
    rows: dict[str, list[int]] = defaultdict(list)
    forms: dict[str, Form] = {}
    for row, extra in enumerate(extras):
        for name, value in dict(_leaves(read_payload(extra.encode()), masking)).items() if extra else ():
            if name in rows or len(rows) < MAX_NEW_COLUMNS:
                rows[name].append(row)
                if name not in forms or forms[name].type == "null":
                    forms[name] = json_form(value)
    return [Observation(NEW, name[:200], np.array(at), forms[name]) for name, at in rows.items()]


def _leaves(value: Any, masking: Masking, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, member in value.items():
            shown = masking.new_key(key)
            yield from _leaves(member, masking, f"{name}.{shown}" if name else shown)
    elif isinstance(value, list) and any(isinstance(element, dict) and element for element in value):
        for element in filter(None, value):
            yield from _leaves(element, masking, name)
    else:
        yield name, value


@functools.lru_cache(maxsize=8)
def _keeping(contract: Contract) -> Contract:
    return contract.with_keys(unknown_fields="keep")


def _new_cases(by: Field, cells: Cells, records: pa.Table) -> list[Observation]:
    """Of records that are of no case. `by` is never sensitive, so its values can be shown."""
    values, _ = read_field(by, cells.by_name | attribute_cells([by], records["attributes"]))
    distinct = values.drop_null().unique()[:MAX_NEW_COLUMNS].to_pylist()
    return [Observation(NEW_CASE, value[:200], np.flatnonzero(mask(pc.equal(values, value)))) for value in distinct]


def _new_revisions(records: pa.Table) -> list[Observation]:
    named = [str(json.loads(text or "{}").get(REVISION, "(none)")) for text in records["attributes"].to_pylist()]
    ids = np.array([name[:200] for name in named])
    return [
        Observation(NEW_REVISION, one, np.flatnonzero(ids == one)) for one in np.unique(ids)[:MAX_NEW_COLUMNS].tolist()
    ]


def _of_field(
    contract: Contract, top: Field, shown: Field, cells: Cells, whole: Mask, records: pa.Table
) -> Iterator[Observation]:
    """`shown` is the field as the whole contract names it."""
    for change, fields, marked, texts in _faults((), top, cells.by_name):
        if not len(rows := np.flatnonzero(marked & whole)):
            continue
        form = None
        if change == CHANGED:
            spread = rows[:: max(1, len(rows) // _DESCRIBED)]
            form = common_form(fields[-1], texts) if texts else _arriving(contract, fields, records.take(spread))
        name = ".".join(field.name for field in (shown, *fields[1:]))
        yield Observation(change, name, rows, form, fields[-1] if fields[1:] else shown, shown)


def _faults(
    parents: tuple[Field, ...], field: Field, cells: Mapping[str, Cell]
) -> Iterator[tuple[str, tuple[Field, ...], Mask, list[str]]]:
    """For the field and its members: the rows without it, and those that hold another type."""
    for place, cell, read_here in choices(field, cells):
        fields = (*parents, replace(place, name=field.name))
        if cell.absent is not None and (field.spec.required or not parents):
            yield REMOVED, fields, cell.absent & read_here, []
        changed, texts = _misread(field, cell)
        if field.item and isinstance(cell.elements, Cell):
            elements, texts = _misread(field.item, cell.elements)
            changed = changed | rows_with(elements, cell)
        yield CHANGED, fields, changed & read_here, texts
        for member in field.members if isinstance(cell.elements, Cells) else ():
            assert isinstance(cell.elements, Cells)
            for change, inner, marked, texts in _faults(fields, member, cell.elements.by_name):
                yield change, inner, rows_with(marked, cell) & read_here, texts


def _misread(field: Field, cell: Cell) -> tuple[Mask, list[str]]:
    """The values of another type or form, and some of those that are text. A broken pattern is a bad value only."""
    wrong = np.zeros(len(cell.text), bool) if cell.wrong is None else cell.wrong
    if field.is_text or not field.is_scalar:
        return wrong, []
    lax = replace(field, spec=msgspec.structs.replace(field.spec, pattern=None))
    unread = nulls(lax.read(cell.text, standard=cell.standard)) & ~nulls(cell.text)
    unread &= ~mask(pc.equal(cell.text, ""))
    texts = cell.text.filter(unread)
    some = texts[:: max(1, len(texts) // _DESCRIBED)].to_pylist() if unread.sum() > wrong.sum() else []
    return wrong | unread, some


def _arriving(contract: Contract, fields: tuple[Field, ...], records: pa.Table) -> Form:
    """The type of values that the gate kept no text of."""
    field, top = fields[-1], fields[0]
    settings = json.loads(records["read_as"][0].as_py() or "{}")
    if settings.get("kind") == "csv":
        return Form("string", "text")
    path = [key for one in fields for key in one.path]
    names = list(settings.get("columns", ()))
    if (position := match_columns([top], names).positions.get(top.name)) is not None:
        path[: len(top.path)] = [names[position]]
    if declared := next(_at(settings.get("columns"), path), None):
        return Form(declared if isinstance(declared, str) else json_form(declared).type, None)
    payloads = map(read_payload, filter(None, decoded_texts(contract, records)))
    values = [value for payload in payloads for value in _at(payload, path) if value is not None]
    if field.item and (elements := [one for value in values if isinstance(value, list) for one in value]):
        return Form(f"array<{common_form(field.item, elements).type}>", None)
    return common_form(field, values) if values else Form("a parent that is not an object", None)


def _at(value: Any, path: list[str]) -> Iterator[Any]:
    if not path:
        yield value
    elif isinstance(value, list):
        for element in value:
            yield from _at(element, path)
    elif isinstance(value, dict) and path[0] in value:
        yield from _at(value[path[0]], path[1:])
