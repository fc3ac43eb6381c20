"""The types of event in a feed with `variants`."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from eventgate.contract.field_objects import Specs, make_fields
from eventgate.contract.names import safe_letters
from eventgate.contract.spec import CaseSpec, RuleSpec, VariantsSpec
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec


@dataclass(frozen=True, eq=False)
class Case:
    value: str
    """That of the field `by`."""
    name: str
    """What its reasons and its columns in `events` begin with. It is stored. Empty if the value gives none."""
    spec: CaseSpec
    common: Specs

    @property
    def key(self) -> str:
        """Where it is in the contract."""
        return f"variants.cases.{self.value}"

    @property
    def view(self) -> str:
        return self.spec.view or f"events_{self.name}"

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """Its own, under their plain names."""
        specs = {name: self._as_its_own(spec, self.spec.owner) for name, spec in self.spec.fields.items()}
        return make_fields(specs, f"{self.name}.", [self.common])

    @cached_property
    def qualified(self) -> tuple[Field, ...]:
        """The same fields, as the whole contract names them: `order_paid.amount`, in `order_paid__amount`."""
        return tuple(
            dataclasses.replace(field, name=f"{self.name}.{field.name}", column=f"{self.name}__{field.column}")
            for field in self.fields
        )

    @cached_property
    def rules(self) -> list[RuleSpec]:
        owner = self.spec.owner
        return [replace(rule, name=f"{self.name}.{rule.name}", owner=rule.owner or owner) for rule in self.spec.rules]

    def _as_its_own(self, spec: FieldSpec, owner: str | None = None) -> FieldSpec:
        return replace(
            spec,
            owner=spec.owner or owner,
            reason=spec.reason and f"{self.name}.{spec.reason}",
            items=self._as_its_own(spec.items) if isinstance(spec.items, FieldSpec) else spec.items,
            fields=spec.fields and {name: self._as_its_own(member) for name, member in spec.fields.items()},
        )


def make_cases(variants: VariantsSpec, common: Specs) -> tuple[Case, ...]:
    """A case is named by its value. Where that gives no name of its own, its `view` does."""
    uses = Counter(safe_letters(value).lower() for value in variants.cases)
    cases = []
    for value, written in variants.cases.items():
        spec, name = written or CaseSpec(), safe_letters(value)
        if spec.view and (not name or uses[name.lower()] > 1):
            name = safe_letters(spec.view.removeprefix("events_"))
        cases.append(Case(value, name, spec, common))
    return tuple(cases)
