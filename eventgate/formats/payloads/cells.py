"""What every payload format is read into, so that one set of checks serves them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eventgate.contract.reasons import Fault
from eventgate.fields import Field
from eventgate.support.arrays import Mask, nulls


@dataclass
class Cell:
    """One field of a batch of records."""

    text: pa.Array
    """The value as written. Null when it is absent, null or of the wrong kind; empty for an array."""
    wrong: Mask | None = None
    """The value is of a JSON type that the field does not take."""
    absent: Mask | None = None
    """The key is not there."""
    standard: bool = False
    """The source is typed, so the text is in standard form: `format` and the separators do not apply."""
    untyped: bool = False
    """The source has only text, as CSV has, so nothing says that `007` was meant as a code."""
    offsets: NDArray[np.int32] | None = None
    """For an array: where each row's elements start in `elements`."""
    elements: "Cell | Cells | None" = None


@dataclass
class Cells:
    """A batch of records, or of the objects in an array field."""

    by_name: dict[str, Cell]
    """By the name of a field, or of its further place. Fields that read a Pub/Sub attribute are left out."""
    faults: dict[Fault, Mask] = field(default_factory=dict)
    """SYNTAX, SIZE, SHAPE, and UNKNOWN_KEY unless those keys are kept."""
    extra: pa.Array | None = None
    """Under `unknown_fields: keep`: the unknown keys as a JSON object, or null."""


def choices(field: Field, cells: Mapping[str, Cell]) -> list[tuple[Field, Cell, Mask]]:
    """Each of the field's places, with its cell and the rows that are read from it.

    A row is read from the first place that has a value. Without one, a null comes before an absent key.
    """
    found = [cells[place.name] for place in field.places]
    if not field.other_paths:
        return [(field, found[0], np.ones(len(found[0].text), bool))]
    ranks = np.ones((len(found), len(found[0].text)), np.int8)
    for rank, cell in zip(ranks, found, strict=True):
        if cell.absent is not None:
            rank[cell.absent] = 0
        rank[~nulls(cell.text) if cell.wrong is None else ~nulls(cell.text) | cell.wrong] = 2
    chosen = ranks.argmax(axis=0)
    return [(place, cell, chosen == at) for at, (place, cell) in enumerate(zip(field.places, found, strict=True))]
