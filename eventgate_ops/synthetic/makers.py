"""Makes up the records of one case, or of a contract without variants."""

from random import Random
from typing import Any, NamedTuple

from eventgate.checking.rules.lookups import keys_of
from eventgate.checking.rules.references import reference_of
from eventgate.contract import Contract
from eventgate.fields import Field
from eventgate.support import strict_json
from eventgate_ops.synthetic.values import nest, pool
from eventgate_ops.synthetic.wire import Wire


class Sample(NamedTuple):
    payload: bytes
    attributes: dict[str, str]


class Maker:
    """A row is a list of the identity's values and then the other fields'."""

    def __init__(
        self,
        contract: Contract,
        form: Contract,
        random: Random,
        pools: dict[Field, list[Any]],
        wire: Wire | None = None,
    ) -> None:
        """`pools` is shared among the makers of one contract, so that a common field's is made once."""
        self._random, self._by, self._case = random, contract.by, form.case
        self._wire = wire
        others = [field for field in form.fields if field not in form.identity]
        self._fields = [*form.identity, *others]
        pools.update({field: pool(field, random, _lookup_keys(form, field)) for field in others if field not in pools})
        self._pools = [pools[field] for field in others]
        first_at = {field.path: field for field in reversed(self._fields)}
        self.breakable = [one for one in others if one.path and not one.is_document and first_at[one.path] is one]

    def row(self, identity: list[Any]) -> list[Any]:
        row = identity + [self._random.choice(values) for values in self._pools]
        if self._by and self._case:
            row[self._fields.index(self._by)] = self._case.value
        return row

    def broken(self, row: list[Any]) -> Sample:
        values = list(row)
        field = self._random.choice(self.breakable)
        number = 7.5 if field.spec.loose else 7  # a loose string takes an integer
        wrong: Any = number if field.is_text else "n/a"
        if self._wire:  # a schema holds no value of another type, so it takes one that the field may refuse
            wrong = self._random.choice([None, "n/a" if field.is_text else -1])
        values[self._fields.index(field)] = wrong
        return self.sample(values)

    def sample(self, row: list[Any]) -> Sample:
        attributes = {
            field.spec.attribute: value if isinstance(value, str) else strict_json.dumps(value)
            for field, value in zip(self._fields, row, strict=True)
            if field.spec.attribute
        }
        if self._wire:
            return Sample(self._wire.write(nest(self._fields, row)), attributes | self._wire.attributes)
        return Sample(strict_json.dumps(nest(self._fields, row)).encode(), attributes)


def _lookup_keys(form: Contract, field: Field) -> list[str]:
    for rule in form.spec.rules:
        if rule.must_exist_in and (reference := reference_of(form, rule)).key is field:
            return list(map(field.standard_text, sorted(keys_of(form, reference))[:1000]))
    return []
