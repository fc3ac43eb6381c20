"""Compares the figures of a row with those of other rows."""

import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product

from eventgate_ops.authoring.infer.labels import Row

_SMALL_COUNT = re.compile(r"\s*([0-9]([.,]0)?)?\s*")


def adds_up(row: Row, others: list[Row], fewest: int, tolerance: float) -> bool:
    return any(
        math.isclose(total, math.fsum(parts), rel_tol=tolerance) for total, parts in figures_of(row, others, fewest)
    )


def without_small_counts(row: Row, others: list[Row]) -> Row:
    """Two of those often make a third by chance."""
    rows = [row, *others]
    return {name: row[name] for name in row if not all(_SMALL_COUNT.fullmatch(one[name] or "") for one in rows)}


def are_statistic(row: Row, others: list[Row], statistic: Callable[[list[float]], float]) -> list[bool]:
    """For each number of the row, whether it is that statistic of its column, perhaps rounded."""
    found = []
    for name, point in product(row, ".,"):
        column = [number for other in others if (number := _number(other[name], point)) is not None]
        if column and (own := _number(row[name], point)) is not None:
            decimals = sum(map(str.isdigit, row[name].partition(point)[2]))
            found.append(math.isclose(statistic([own, *column]), own, rel_tol=0.01, abs_tol=0.5 * 0.1**decimals))
    return found


def figures_of(row: Row, others: list[Row], fewest: int) -> Iterator[tuple[float, list[float]]]:
    """Each number of the row with those of its column, by either decimal separator."""
    for name, point in product(row, ".,"):
        if total := _number(row[name], point):
            parts = [part for other in others if (part := _number(other[name], point))]
            # A counter begins so. Where one part is enough, the caller has other evidence.
            if len(parts) >= fewest and (fewest == 1 or [*parts, total] != [1, 2, 3]):
                yield total, parts


@lru_cache(maxsize=4096)  # a row is in the groups of several labels
def _number(cell: str | None, point: str) -> float | None:
    """Whatever groups its thousands, and without a currency or percent sign. Brackets are an accountant's minus."""
    text = re.sub(r"[\s'$€£¥₹%,]" if point == "." else r"[\s'$€£¥₹%.]", "", cell or "").replace(point, ".")
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    return float(text) if re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]+)?", text) else None
