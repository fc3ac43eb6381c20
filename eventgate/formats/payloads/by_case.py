"""Reads each record by the form of its case. Which keys are unknown depends on the case, so that is found first."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract
from eventgate.formats.payloads.attributes import attribute_cells
from eventgate.formats.payloads.cells import Cells, choices
from eventgate.support.arrays import Mask

Read = Callable[[Contract, pa.Array], Cells]


def cells_by_case(
    contract: Contract, payloads: pa.Array, attributes: pa.Array | pa.ChunkedArray, read: Read
) -> Iterator[tuple[Mask, Contract, Cells]]:
    """Yields sets of rows, each with the one of `contract.forms` that applies, and their cells by it."""
    if not contract.cases:
        yield np.ones(len(payloads), bool), contract, read(contract, payloads)
        return
    numbers, forms = _case_numbers(contract, payloads, attributes, read), list(contract.forms.values())
    for number in np.unique(numbers).tolist():
        rows = numbers == number
        yield rows, forms[number], read(forms[number], payloads if rows.all() else payloads.filter(rows))


def _case_numbers(
    contract: Contract, payloads: pa.Array, attributes: pa.Array | pa.ChunkedArray, read: Read
) -> np.ndarray:
    """Counting from 1, and 0 for a record of no case."""
    alone, values = _chooser(contract)
    (by,) = alone.fields
    cells = attribute_cells([by], attributes) or read(alone, payloads).by_name
    numbers = np.zeros(len(payloads), np.int32)
    for _, cell, rows in choices(by, cells):
        found = pc.index_in(by.read(cell.text, standard=cell.standard), values).fill_null(-1).to_numpy()
        numbers[rows] = found[rows] + 1
    return numbers


@functools.lru_cache(maxsize=32)
def _chooser(contract: Contract) -> tuple[Contract, pa.Array]:
    """A contract of the one field `by`, and the cases' values."""
    assert contract.by
    alone = contract.with_keys(fields={contract.by.name: contract.by.spec}, variants=None, unknown_fields="reject")
    return alone, pa.array([case.value for case in contract.cases])
