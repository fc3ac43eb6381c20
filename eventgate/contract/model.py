"""A contract with its defaults worked out."""

import hashlib
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from eventgate.contract.cases import Case, make_cases
from eventgate.contract.field_objects import make_fields, stored_specs
from eventgate.contract.macro_files import macros_of
from eventgate.contract.schema_files import SchemaFile, file_names, payload_meaning
from eventgate.contract.slots import Slots, make_slots
from eventgate.contract.spec import CaseSpec, ContractSpec
from eventgate.contract.spec_text import read_spec
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec, as_list
from eventgate.support import locations

# The keys that decide a verdict or a stored value. The others (owners, consumers, examples) may change freely.
_MEANING = (
    "name",
    "identity",
    "fields",
    "on_invalid_peer",
    "unknown_fields",
    "max_bytes",
    "rules",
    "macros",
    "files",
    "variants",
)
_ANNOTATIONS = ("owner", "message", "sensitive", "description")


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
        """The common ones, and then each case's under its qualified name."""
        return (*self.common, *(field for case in self.cases for field in case.qualified))

    @cached_property
    def common(self) -> tuple[Field, ...]:
        """The fields that every record has."""
        return make_fields(self.spec.fields, beside=[case.spec.fields for case in self.cases])

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        return make_cases(self.spec.variants, self.spec.fields) if self.spec.variants else ()

    @property
    def by(self) -> Field | None:
        """The field whose value chooses a record's case."""
        return self.field(self.spec.variants.by) if self.spec.variants else None

    def case_of(self, field: Field) -> Case | None:
        """For one of `fields`."""
        return self._case_by_column.get(field.column)

    @cached_property
    def _case_by_column(self) -> dict[str, Case]:
        return {field.column: case for case in self.cases for field in case.qualified}

    @cached_property
    def forms(self) -> dict[str | None, "Contract"]:
        """What records are read and checked by: for the name of each case, and under None for all others."""
        if not self.cases:
            return {None: self}
        forms: dict[str | None, Contract] = {}
        for case in (None, *self.cases):
            rules = [*self.spec.rules, *(case.rules if case else ())]
            spec = msgspec.structs.replace(self.spec, variants=None, rules=rules)
            forms[case.name if case else None] = Form(spec, self.text, self.origin, self.includes, self, case)
        return forms

    @property
    def case(self) -> Case | None:
        """For one of `forms`."""
        return None

    def fields_of(self, form: "Contract") -> tuple[Field, ...]:
        """The fields of one of `forms`, in their order, as they are among `fields`."""
        return (*self.common, *(form.case.qualified if form.case else ()))

    def with_keys(self, **keys: Any) -> "Contract":
        """A copy with other values for some keys. It is not checked, and cannot be stored or shipped."""
        return replace(self, spec=msgspec.structs.replace(self.spec, **keys))

    def with_fields(self, specs_of: Callable[["Contract"], dict[str, FieldSpec]], *, rules: bool) -> "Contract":
        """Likewise with other fields, for which `specs_of` is given each of `forms`, and with or without the rules."""
        changed, variants = msgspec.structs.replace, self.spec.variants
        cases: dict[str, CaseSpec | None] = {
            case.value: changed(case.spec, fields=specs_of(self.forms[case.name]), rules=case.spec.rules * rules)
            for case in self.cases
        }
        return self.with_keys(
            fields=specs_of(self.forms[None]),
            rules=self.spec.rules * rules,
            variants=variants and changed(variants, cases=cases),
        )

    @cached_property
    def stored(self) -> "Contract":
        """With the fields that `events` has: the same, but for `protect`. Records are never checked by this one."""
        if not any(field.protected for field in self.fields):
            return self
        return self.with_fields(lambda form: stored_specs(form.case.fields if form.case else form.fields), rules=False)

    def unprotected(self, *, dropping: bool) -> "Contract":
        """A copy that needs no secret, and gives the values as sent. `dropping`, it gives the same verdicts."""

        def plain(spec: FieldSpec) -> FieldSpec:
            return msgspec.structs.replace(
                spec,
                protect="drop" if dropping and spec.protect == "drop" else None,
                items=plain(spec.items) if isinstance(spec.items, FieldSpec) else spec.items,
                fields=spec.fields and {name: plain(member) for name, member in spec.fields.items()},
            )

        def specs_of(form: Contract) -> dict[str, FieldSpec]:
            return {name: plain(spec) for name, spec in (form.case or self).spec.fields.items()}

        return self.with_fields(specs_of, rules=True).with_keys(secret=None) if self.secret else self

    @cached_property
    def slots(self) -> Slots:
        return make_slots(self.stored.common, self.stored.cases)

    @cached_property
    def secret(self) -> str | None:
        """Where the secret is, for `read_secret`. A file is found beside the contract."""
        kind, _, location = (self.spec.secret or "").partition(":")
        if kind != "file":
            return self.spec.secret
        return f"file:{locations.join(posixpath.dirname(self.origin), location)}"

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
        if self.spec.secret:
            meaning["sealed"] = True  # where the secret is kept may change
        return hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_contract, (self.text, self.origin, self.includes)


@dataclass(frozen=True, eq=False)
class Form(Contract):
    """A contract with variants, as it applies to the records of one case or of none. It has no variants itself."""

    whole: Contract
    case: Case | None = None

    @cached_property
    def common(self) -> tuple[Field, ...]:
        return (*self.whole.common, *(self.case.fields if self.case else ()))

    @cached_property
    def stored(self) -> Contract:
        return self.whole.stored.forms[self.case.name if self.case else None]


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
