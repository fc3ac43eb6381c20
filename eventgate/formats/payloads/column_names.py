"""Which column of a CSV file or a table each field reads."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from eventgate.fields import Field, places_of


class Match(NamedTuple):
    positions: dict[str, int]
    """By the name of a field, or of its further place. Only those with the same path read the same column."""
    ambiguous: list[str]
    """Fields that several columns could be, or that compete for one."""

    def has(self, field: Field) -> bool:
        return any(place.name in self.positions for place in field.places)


def match_columns(fields: Sequence[Field], header: Sequence[str]) -> Match:
    """A field reads the column named as its dotted path, or else as itself. Exact names are matched first."""
    names = [name if name.strip() else f"column_{position}" for position, name in enumerate(header, 1)]
    found, places = Match({}, []), places_of(fields)
    spellings: tuple[Callable[[str], str], ...] = (str, str.strip, _folded)
    for spelling in spellings:
        for by_path in (True, False):
            taken = set(found.positions.values())
            columns: dict[str, list[int]] = defaultdict(list)
            wanted: dict[str, list[Field]] = defaultdict(list)
            for position, name in enumerate(names):
                if position not in taken:
                    columns[spelling(name)].append(position)
            for field in places:
                if field.name not in found.positions and field.name not in found.ambiguous:
                    wanted[spelling(".".join(field.path) if by_path else field.name)].append(field)
            for name in (name for name in wanted if name in columns):
                if len({field.path for field in wanted[name]}) == len(columns[name]) == 1:
                    found.positions.update({field.name: columns[name][0] for field in wanted[name]})
                else:
                    found.ambiguous.extend(field.name for field in wanted[name])
    return found


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for each column: an empty one is `column_N`, and a repeated one has `_N` added."""
    names: dict[str, None] = {}
    for position, written in enumerate(header, 1):
        name = written.strip() or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
