"""`one_of`, `min`, `max` and `max_length`. Limits are written in standard form: `12.50`, `2026-01-31`."""

import functools
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.fields import Field
from eventgate.support.arrays import Mask, mask, matches, nulls


def outside_limits(field: Field, values: pa.Array) -> Mask:
    outside = np.zeros(len(values), bool)
    limits = limits_of(field)
    if "one_of" in limits:
        outside |= ~mask(pc.is_in(values, limits["one_of"])) & ~nulls(values)
    if "min" in limits:
        outside |= mask(pc.less(values, limits["min"][0]))
    if "max" in limits:
        outside |= mask(pc.greater(values, limits["max"][0]))
    if field.spec.max_length is not None:
        length = pc.list_value_length if field.is_array else pc.utf8_length
        outside |= mask(pc.greater(length(values), field.spec.max_length))
    return outside


def mistakes(field: Field) -> Iterator[tuple[str, str]]:
    """The keys whose pattern or limit cannot work, each with a fix."""
    if field.spec.pattern:
        try:
            pc.match_substring_regex(pa.array([""]), field.spec.pattern)
            matches(pa.array([""]), field.spec.pattern)
        except pa.ArrowInvalid as error:
            yield "pattern", f"{error}; use RE2 syntax, which has no look-around or back-references"
    limits = limits_of(field)
    for key, values in limits.items():
        if values.null_count:
            yield (
                key,
                f"has a value that type {field.column_type} cannot hold; write it like 12.50 or 2026-01-31T00:00Z",
            )
    if "min" in limits and "max" in limits and pc.greater(limits["min"][0], limits["max"][0]).as_py():
        yield "min", "is above max; swap them"


@functools.lru_cache(maxsize=4096)
def limits_of(field: Field) -> dict[str, pa.Array]:
    """Those of `one_of`, `min` and `max` that it has, as stored values."""
    spec = field.spec
    written = {key: [limit] for key, limit in (("min", spec.min), ("max", spec.max)) if limit is not None}
    if spec.one_of:
        written["one_of"] = spec.one_of
    return {
        key: field.parse(pa.array(map(_text, values), pa.string()), standard=True) for key, values in written.items()
    }


def _text(limit: Any) -> str | None:
    if isinstance(limit, bool):
        return str(limit).lower()
    if isinstance(limit, Decimal):
        return format(limit, "f")
    return str(limit) if isinstance(limit, str | int) else None
