"""The keywords on a single value that JSON Schema and ODCS share. Each is taken out as it is carried over."""

import re
from decimal import Decimal
from typing import Any

from eventgate_ops.authoring.contract_yaml import Keys


def number_type(keywords: Keys) -> Keys:
    """A `decimal` if the number is a multiple of 1, 0.1, 0.01 and so on."""
    step = Decimal(keywords.get("multipleOf", 0)).normalize().as_tuple()
    if step.digits != (1,) or not -18 <= int(step.exponent) <= 0:
        return {"type": "float"}
    del keywords["multipleOf"]
    return {"type": "decimal", "scale": -int(step.exponent), "numbers": True}


def take_limits(keys: Keys, keywords: Keys) -> Keys:
    """The limits for a field with these keys."""
    kind, limits = keys["type"], {}
    if kind in ("string", "date", "timestamp") and "pattern" in keywords:
        limits["pattern"] = _whole_value(keywords.pop("pattern"))
    elif kind == "string" and "minLength" in keywords:
        limits["pattern"] = f"(?s).{{{whole(keywords.pop('minLength')):d},}}"
    if kind in ("integer", "decimal", "float", "date", "timestamp"):
        limits |= _bound(keys, keywords, "min", "Minimum", 1) | _bound(keys, keywords, "max", "Maximum", -1)
    if (length := {"string": "maxLength", "array": "maxItems"}.get(kind)) in keywords:
        limits["max_length"] = whole(keywords.pop(length))
    return limits


def _bound(keys: Keys, keywords: Keys, key: str, keyword: str, inwards: int) -> Keys:
    """An exclusive bound is the next value inside it, in a type that has a next value."""
    inclusive, exclusive = keyword.lower(), f"exclusive{keyword}"
    if isinstance(keywords.get(exclusive), bool):  # the older spelling marks the other keyword
        is_exclusive = keywords.pop(exclusive)
        if is_exclusive and inclusive in keywords:
            keywords[exclusive] = keywords.pop(inclusive)
    if inclusive in keywords:
        return {key: whole(keywords.pop(inclusive))}
    if keys["type"] in ("integer", "decimal") and isinstance(keywords.get(exclusive), int | Decimal):
        return {key: whole(keywords.pop(exclusive) + Decimal(inwards).scaleb(-keys.get("scale", 0)))}
    return {}


def whole(value: Any) -> Any:
    """To JSON Schema, 2.0 is the integer 2."""
    is_whole = isinstance(value, Decimal) and value.adjusted() < 40 and value == value.to_integral_value()
    return int(value) if is_whole else value


def _whole_value(pattern: str) -> str:
    """JSON Schema looks for a pattern anywhere in the value; a contract matches all of it."""
    if re.fullmatch(r"\^[^|]*[^|\\]\$", pattern):
        return pattern[1:-1]
    return f"(?s:.*)(?:{pattern})(?s:.*)"
