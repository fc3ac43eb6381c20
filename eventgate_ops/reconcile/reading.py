"""Reads one side's rows by the gate's checks, whether it uses the contract's field names or its column names."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from msgspec.structs import replace as changed

from eventgate.checking.checks import check_cells
from eventgate.checking.slot_values import field_columns, slots_of
from eventgate.contract import Contract
from eventgate.fields import Field, places_of
from eventgate.fields.spec import FieldSpec, as_list
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.reading import read_cells
from eventgate.formats.payloads.table_cells import table_cells
from eventgate.formats.payloads.typed_columns import plain_rows
from eventgate.formats.records import make_records
from eventgate.support.arrays import Mask, matches, null_unless, nulls

_STORE_MARK = "_event_id"
"""A side with this column is a copy of a store's table."""


@dataclass(frozen=True)
class Reading:
    contract: Contract
    """With the paths that this side uses, and only the fields that are read."""
    in_minor_units: frozenset[str]
    """The labels of the money columns that hold 1230 for 12.30."""

    @classmethod
    def of(
        cls, contract: Contract, needed: Collection[Field], names: Sequence[str] | None, *, only_needed: bool
    ) -> "Reading":
        """`names` are the side's columns, dotted if nested, or None for messages, which have no other names.

        With `only_needed`, its other columns are passed over.
        """
        minor: set[str] = set()
        stored, lowered = _STORE_MARK in (names or ()), {name.lower() for name in names or ()}
        contract = contract.stored if stored else contract  # such a copy holds hashes already
        needed = {contract.field(field.name) for field in needed}
        if any(map(contract.case_of, needed)):
            needed = {*needed, *filter(None, [contract.by])}

        def specs_of(form: Contract) -> dict[str, FieldSpec]:
            own = list(zip(form.fields, contract.fields_of(form), strict=True))
            own = own[len(contract.common) :] if form.case else own
            # A copy of `events` has a case's columns under their qualified names.
            named = [
                replace(one, column=shown.column) if shown.column.lower() in lowered else one for one, shown in own
            ]
            specs = (form.case or contract).spec.fields if names is None else _specs(named, names, stored, minor)
            return {
                one.name: changed(specs[one.name], column=one.column, required=one.spec.required and shown in needed)
                for one, shown in own
                if shown in needed or not only_needed
            }

        # A rule may read a field that is left out.
        reading = contract.with_fields(specs_of, rules=not only_needed or len(needed) == len(contract.stored.fields))
        if only_needed and not any(map(contract.case_of, needed)):
            reading = reading.with_keys(variants=None)
        qualified = any(contract.case_of(field) and field.column.lower() in lowered for field in contract.fields)
        keeps = only_needed or stored or qualified
        return cls(reading.with_keys(unknown_fields="keep") if keeps else reading, frozenset(minor))

    def of_records(self, records: pa.Table, read_as: str | None) -> pa.Table:
        return self._checked(records, read_cells(self.contract, records, read_as))

    def of_table(self, table: pa.Table) -> pa.Table:
        blank = pa.nulls(len(table), pa.string())
        return self._checked(make_records(blank, blank), table_cells(self.contract, table))

    def _checked(self, records: pa.Table, sets: Iterable[tuple[Mask, Contract, Cells]]) -> pa.Table:
        """With a member of `values` for each field."""
        # A side was not received now, so the rules that read that time are skipped.
        time = records.schema.field("received_at")
        records = records.set_column(records.schema.get_field_index(time.name), time, pa.nulls(len(records), time.type))
        parts = []
        for rows, form, cells in sets:
            self._as_major_units(form.fields, cells)
            own = records if rows.all() else records.filter(rows)
            parts.append(check_cells(self.contract, own, form, cells, fingerprinted=False))
        checked = pa.concat_tables(parts)
        values = field_columns(self.contract, slots_of(checked)).to_struct_array()
        return checked.set_column(checked.schema.get_field_index("values"), "values", values)

    def _as_major_units(self, fields: Sequence[Field], cells: Cells) -> None:
        """So that the field's limits and rules apply as they are written."""
        for field in places_of(fields):
            cell = cells.by_name[field.name]
            if isinstance(cell.elements, Cells):
                self._as_major_units(field.members, cell.elements)
            elif field.label in self.in_minor_units:
                cell = cell.elements or cell
                scale, whole = (field.item or field).scale, matches(cell.text, "[+-]?[0-9]{1,18}")
                wrong = ~whole & ~nulls(cell.text)
                amounts = null_unless(cell.text, whole).cast(pa.decimal128(38, 0)).view(pa.decimal128(38, scale))
                cell.text = plain_rows(pa.table({"amount": amounts}))[0].field(0)
                cell.wrong, cell.standard = wrong if cell.wrong is None else wrong | cell.wrong, True


def _specs(fields: Sequence[Field], names: Sequence[str], stored: bool, minor: set[str]) -> dict[str, FieldSpec]:
    """A field is read by its own name if the side has that, and otherwise by its column, as the store holds it."""
    fields = [field if field.path else replace(field, path=(field.name,)) for field in fields]
    by_name = match_columns(fields, names)
    free = {name.strip().lower(): name for at, name in enumerate(names) if at not in by_name.positions.values()}
    specs = {}
    for field in fields:
        spec = changed(field.spec, column=field.column, attribute=None)
        own = next((names[by_name.positions[one.name]] for one in field.places if one.name in by_name.positions), None)
        name = own or free.get(field.column.lower())
        has_path = field.other_paths and own in as_list(field.spec.path)
        if (
            own in (field.name, field.column) and own and "." not in own and not has_path
        ):  # a JSON key is matched exactly
            spec = changed(spec, path=own)
        if name and (stored or not own) and field.name not in by_name.ambiguous:
            spec = changed(spec, path=name.strip())
            if (field.item or field).in_minor_units:
                minor.add(field.label)
                numbers = {"items": changed(field.item.spec, numbers=True)} if field.item else {"numbers": True}
                spec = changed(spec, **numbers)
            elif "time" in field.roles and "iso" not in field.formats:
                spec = changed(spec, format=[*field.formats, "iso"])
        if field.members and name:
            inner = [other.removeprefix(f"{name}.") for other in names if other.startswith(f"{name}.")]
            spec = changed(spec, fields=_specs(field.members, inner, stored, minor))
        specs[field.name] = spec
    return specs
