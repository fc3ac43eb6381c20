"""Compares the figures of a row with those of other rows."""

import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product

from eventgate_ops.authoring.infer.labels import Row


def adds_up(row: Row, others: list[Row], fewest: int, tolerance: float) -> bool:
    return any(
        math.isclose(total, math.fsum(parts), rel_tol=tolerance) for total, parts in figures_of(row, others, fewest)
    )


def without_small_counts(row: Row) -> Row:
    """Two of those often make a third by chance."""
    return {name: cell for name, cell in row.items() if not re.fullmatch(r"\s*[0-9]([.,]0)?\s*", cell or "")}


def are_extreme(row: Row, others: list[Row], extreme: Callable[[list[float]], float]) -> list[bool]:
    """For each number of the row, whether none of its column goes beyond it."""
    found = []
    for name, point in product(row, ".,"):
        column = [number for other in others if (number := _number(other[name], point)) is not None]
        if column and (own := _number(row[name], point)) is not None:
            found.append(extreme([own, *column]) == own)
    return found


def figures_of(row: Row, others: list[Row], fewest: int) -> Iterator[tuple[float, list[float]]]:
    """Each number of the row with those of its column, by either decimal separator."""
    for name, point in product(row, ".,"):
        if total := _number(row[name], point):
            parts = [part for other in others if (part := _number(other[name], point))]
            if len(parts) >= fewest and [*parts, total] != [1, 2, 3]:  # as a counter begins
                yield total, parts


@lru_cache(maxsize=4096)  # a row is in the groups of several labels
def _number(cell: str | None, point: str) -> float | None:
    """Whatever groups its thousands, and without a currency's sign."""
    text = re.sub(r"[\s'$€£¥₹,]" if point == "." else r"[\s'$€£¥₹.]", "", cell or "").replace(point, ".")
    return float(text) if re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]+)?", text) else None
