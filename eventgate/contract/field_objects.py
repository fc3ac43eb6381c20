"""From the keys of fields, as written, to the fields."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from eventgate.contract.names import safe_name
from eventgate.fields import FIELD_TYPES, Field
from eventgate.fields.hashed import HashField
from eventgate.fields.spec import FieldSpec, as_list

Specs = Mapping[str, FieldSpec]
_ONLY_STORED: dict[str, type[Field]] = {HashField.type: HashField}


def make_fields(specs: Specs, parent: str = "", beside: Sequence[Specs] = ()) -> tuple[Field, ...]:
    """`parent` goes before each label. `beside` are other fields of the same record."""
    fields, types = [], FIELD_TYPES | _ONLY_STORED
    holds_sensitive = {
        path[:length]
        for group in (specs, *beside)
        for name, spec in group.items()
        if _has_sensitive_part(spec)
        for path in _paths(name, spec)
        for length in range(1, len(path) + 1)
    }
    for position, (name, spec) in enumerate(specs.items(), 1):
        column, paths = spec.column or safe_name(name, position), _paths(name, spec)
        if holds_sensitive.intersection(paths) and not _has_sensitive_part(spec):
            spec = replace(spec, sensitive=True)  # it would show the same value
        if spec.protect:
            spec = replace(spec, sensitive=True, compare=spec.compare and spec.protect != "drop")
        label = parent + column
        item_spec = FieldSpec(type=spec.items) if isinstance(spec.items, str) else spec.items
        item = types[item_spec.type](name, column, (), label, item_spec) if item_spec else None
        members = make_fields(spec.fields or {}, label + ".")
        first, *others = paths or [()]
        fields.append(types[spec.type](name, column, first, label, spec, item, members, tuple(others)))
    return tuple(fields)


def stored_specs(fields: Sequence[Field]) -> dict[str, FieldSpec]:
    """Those of the same fields once they are protected: a dropped one is gone, and a hashed one is its hash."""
    return {field.name: _stored(field) for field in fields if field.spec.protect != "drop"}


def _stored(field: Field) -> FieldSpec:
    spec = field.spec
    if spec.protect:
        kept = {key: getattr(spec, key) for key in ("required", "nullable", "path", "attribute", "compare")}
        return FieldSpec(type=HashField.type, column=field.column, sensitive=True, **kept)
    members = stored_specs(field.members) or None
    return replace(spec, column=field.column, items=field.item and _stored(field.item), fields=members)


def _paths(name: str, spec: FieldSpec) -> list[tuple[str, ...]]:
    return [] if spec.attribute else [tuple(path.split(".")) for path in as_list(spec.path)] or [(name,)]


def _has_sensitive_part(spec: FieldSpec) -> bool:
    parts = [spec.items] if isinstance(spec.items, FieldSpec) else (spec.fields or {}).values()
    return spec.sensitive or bool(spec.protect) or any(map(_has_sensitive_part, parts))
