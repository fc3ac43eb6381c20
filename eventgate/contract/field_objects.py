"""From the keys of fields, as written, to the fields."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from eventgate.contract.names import safe_name
from eventgate.fields import FIELD_TYPES, Field
from eventgate.fields.spec import FieldSpec, as_list

Specs = Mapping[str, FieldSpec]


def make_fields(specs: Specs, parent: str = "", beside: Sequence[Specs] = ()) -> tuple[Field, ...]:
    """`parent` goes before each label. `beside` are other fields of the same record."""
    fields = []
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
        label = parent + column
        item_spec = FieldSpec(type=spec.items) if isinstance(spec.items, str) else spec.items
        item = FIELD_TYPES[item_spec.type](name, column, (), label, item_spec) if item_spec else None
        members = make_fields(spec.fields or {}, label + ".")
        first, *others = paths or [()]
        fields.append(FIELD_TYPES[spec.type](name, column, first, label, spec, item, members, tuple(others)))
    return tuple(fields)


def _paths(name: str, spec: FieldSpec) -> list[tuple[str, ...]]:
    return [] if spec.attribute else [tuple(path.split(".")) for path in as_list(spec.path)] or [(name,)]


def _has_sensitive_part(spec: FieldSpec) -> bool:
    parts = [spec.items] if isinstance(spec.items, FieldSpec) else (spec.fields or {}).values()
    return spec.sensitive or any(map(_has_sensitive_part, parts))
