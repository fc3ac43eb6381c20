"""Values that a contract's fields accept."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random
from typing import Any

from rstr.xeger import Xeger

from eventgate.checking.columns import any_fault, read_column
from eventgate.fields import Field
from eventgate.formats.payloads.json_cells import value_cell
from eventgate.support import strict_json
from eventgate.support.errors import InvalidInput

_POOL = 1000


def pool(field: Field, random: Random, choices: Sequence[str] = ()) -> list[Any]:
    """Values to pick from. The plainest way of making them that the field accepts is used."""
    for candidates in chain(
        [[field.json_value(text, standard=True) for text in choices]], _ways(field, random, None, _POOL)
    ):
        if values := accepted(field, candidates):
            return values
    raise InvalidInput(f"cannot make up a value that {field.name} accepts; loosen its pattern or limits for a trial")


def serial_values(field: Field, random: Random, first: int, count: int) -> list[Any]:
    """Values for an identity: as far as the field allows, different for each number from `first` on."""
    return next(filter(None, (accepted(field, way) for way in _ways(field, random, first, count))), [])


def accepted(field: Field, candidates: list[Any]) -> list[Any]:
    parsed = strict_json.loads(strict_json.dumps(candidates).encode())
    bad = any_fault(read_column(field, value_cell(field, parsed))[1], len(candidates))
    return [value for value, refused in zip(candidates, bad, strict=True) if not refused]


def nest(fields: Sequence[Field], values: Sequence[Any]) -> dict[str, Any]:
    """The object that has each value at its field's path. Of two values for one path, the first is there."""
    root: dict[str, Any] = {}
    for field, value in zip(fields, values, strict=True):
        if field.path:
            node = root
            for key in field.path[:-1]:
                node = node.setdefault(key, {})
            node.setdefault(
                field.path[-1], dict(value) if isinstance(value, dict) else value
            )  # others may read into it
    return root


def _ways(field: Field, random: Random, first: int | None, count: int) -> Iterator[list[Any]]:
    spec = field.spec
    numbers = range(first, first + count) if first is not None else [random.randrange(50_000) for _ in range(count)]
    if spec.one_of:
        yield [field.json_value(str(random.choice(spec.one_of)), standard=True) for _ in numbers]
    elif field.is_array:
        members = field.members or (field.item,)
        pools = [pool(member, random) for member in members if member]
        rows = [[[random.choice(values) for values in pools] for _ in range(1 + n % 3)] for n in numbers]
        yield [[row[0] if field.item else nest(field.members, row) for row in array] for array in rows]
        yield [[]]
    else:
        yield from field.samples(numbers, serial=first is not None)
    if spec.pattern:
        try:
            maker = Xeger(random)
            yield [field.json_value(maker.xeger(spec.pattern), standard=False) for _ in numbers]
        except (re.error, KeyError):  # syntax that only RE2 has
            return
