"""A contract with its defaults worked out."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from eventgate.contract.macro_files import macros_of
from eventgate.contract.names import safe_name
from eventgate.contract.schema_files import SchemaFile, file_names, payload_meaning
from eventgate.contract.spec import ContractSpec
from eventgate.contract.spec_text import read_spec
from eventgate.fields import FIELD_TYPES, Field
from eventgate.fields.spec import FieldSpec, as_list

# The keys that decide a verdict or a stored value. The others (owners, consumers, examples) may change freely.
_MEANING = ("name", "identity", "fields", "on_invalid_peer", "unknown_fields", "max_bytes", "rules", "macros", "files")
_ANNOTATIONS = ("owner", "message", "sensitive")


@dataclass(frozen=True, eq=False)
class Contract:
    """What a valid record is. Get one from `load_contract`."""

    spec: ContractSpec
    text: str
    origin: str
    """Where the text came from. Lookup files are found relative to it."""
    includes: dict[str, str]
    """The text of each included macro file and schema, so that a stored contract stands alone."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def version(self) -> int:
        return self.spec.version

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return _fields(self.spec.fields, "")

    @cached_property
    def identity(self) -> tuple[Field, ...]:
        return tuple(self.field(name) for name in as_list(self.spec.identity))

    @property
    def event_time(self) -> Field | None:
        return self.field(self.spec.event_time) if self.spec.event_time else None

    @property
    def totals_sum(self) -> Field | None:
        return self.field(self.spec.totals.sum) if self.spec.totals else None

    @property
    def totals_by(self) -> tuple[Field, ...]:
        return tuple(map(self.field, as_list(self.spec.totals.by))) if self.spec.totals else ()

    def field(self, name: str) -> Field:
        """The field with this name or, failing that, this column. Raises KeyError."""
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.column: field for field in self.fields} | {field.name: field for field in self.fields}

    @cached_property
    def macros(self) -> dict[str, str]:
        """Signature to SQL, from the included files and then the contract itself."""
        return macros_of(self.spec, self.origin, self.includes)

    @cached_property
    def schemas(self) -> dict[str, SchemaFile]:
        """Those of its `payload`, by revision id."""
        names = file_names(self.spec.payload) if self.spec.payload else {}
        return {revision: SchemaFile.from_includes(name, self.includes) for revision, name in names.items()}

    @cached_property
    def hash(self) -> str:
        """Names the contract's meaning: comments, layout, owners and messages do not change it."""
        written = _meaning(self.spec) | {"macros": self.macros, "identity": as_list(self.spec.identity)}
        meaning = {key: written[key] for key in _MEANING if written.get(key)} | {"rules": written.get("rules", [])}
        if self.spec.payload:
            meaning["payload"] = payload_meaning(self.spec.payload, self.schemas)
        return hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_contract, (self.text, self.origin, self.includes)


def restore_contract(text: str, origin: str, includes: dict[str, str]) -> Contract:
    """A contract that was checked before it was stored or shipped. A process gets one object for each."""
    return _restore(text, origin, tuple(includes.items()))


@lru_cache(maxsize=32)
def _restore(text: str, origin: str, includes: tuple[tuple[str, str], ...]) -> Contract:
    return Contract(read_spec(text, origin), text, origin, dict(includes))


def _meaning(value: Any) -> Any:
    """Plain data, without annotations and without keys that only repeat their default."""
    if isinstance(value, msgspec.Struct):
        keys = ((key.name, getattr(value, key.name), key.default) for key in msgspec.structs.fields(value))
        return {name: _meaning(item) for name, item, default in keys if name not in _ANNOTATIONS and item != default}
    if isinstance(value, dict):
        return {name: _meaning(item) for name, item in value.items()}
    return list(map(_meaning, value)) if isinstance(value, list) else value


def _fields(specs: dict[str, FieldSpec], parent: str) -> tuple[Field, ...]:
    fields = []
    for position, (name, spec) in enumerate(specs.items(), 1):
        column = spec.column or safe_name(name, position)
        path = () if spec.attribute else tuple(spec.path.split(".")) if spec.path else (name,)
        label = parent + column
        item_spec = FieldSpec(type=spec.items) if isinstance(spec.items, str) else spec.items
        item = FIELD_TYPES[item_spec.type](name, column, (), label, item_spec) if item_spec else None
        members = _fields(spec.fields or {}, label + ".")
        fields.append(FIELD_TYPES[spec.type](name, column, path, label, spec, item, members))
    return tuple(fields)
