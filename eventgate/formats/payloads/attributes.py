"""Cells from the attributes of Pub/Sub messages."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from eventgate.fields import Field
from eventgate.formats.payloads.cells import Cell
from eventgate.support.arrays import mask
from eventgate.support.utf8 import is_utf8


def attribute_cells(fields: Sequence[Field], attributes: pa.Array | pa.ChunkedArray) -> dict[str, Cell]:
    """For those of the fields that read one, by name. `attributes` is that column of RECORDS."""
    if not (fields := [field for field in fields if field.spec.attribute]):
        return {}
    parsed: list[Any] = [json.loads(text) if text else {} for text in attributes.to_pylist()]
    return {field.name: _cell([one.get(field.spec.attribute) for one in parsed]) for field in fields}


def _cell(values: list[Any]) -> Cell:
    try:
        text = pa.array(values, pa.string())
    except (UnicodeError, pa.ArrowTypeError):  # Pub/Sub's are text, but a message may have been built by hand
        text = pa.array([value if is_utf8(value) else None for value in values], pa.string())
        absent = np.array([value is None for value in values])
        return Cell(text, wrong=mask(text.is_null()) & ~absent, absent=absent, untyped=True)
    return Cell(text, absent=mask(text.is_null()), untyped=True)
