"""JSON read strictly and written back without losing a digit."""

import json
import re
from decimal import Decimal
from typing import Any

import jiter

Number = jiter.LosslessFloat
"""A JSON number with a fraction or an exponent, kept as its digits."""

_NUMBER = re.compile(r"(-?)([0-9]+)(?:\.([0-9]+))?(?:[eE]([+-]?)0*([0-9]+))?")
_quote = json.JSONEncoder(ensure_ascii=False).encode


def loads(data: bytes) -> Any:
    """Raises ValueError for bad UTF-8, a repeated key, NaN or a lone surrogate."""
    return jiter.from_json(
        data, allow_inf_nan=False, catch_duplicate_keys=True, float_mode="lossless-float", cache_mode="keys"
    )


def dumps(value: Any, *, canonical: bool = False) -> str:
    """Compact JSON. The `canonical` form sorts keys and frees numbers of their scale."""
    if isinstance(value, dict):
        pairs = sorted(value.items()) if canonical else value.items()
        return "{" + ",".join(f"{_quote(key)}:{dumps(item, canonical=canonical)}" for key, item in pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(dumps(item, canonical=canonical) for item in value) + "]"
    if isinstance(value, Number | Decimal) or type(value) is int:
        digits = number_text(value)
        return scale_free(digits) if canonical else digits
    return _quote(value)


def cause_of(error: ValueError) -> str:
    """Why `loads` failed, without the place or any quoted key."""
    return str(error).partition(" at line")[0].partition(' "')[0]


def number_text(value: Number | Decimal | int) -> str:
    return bytes(value).decode() if isinstance(value, Number) else str(value)


def scale_free(number: str) -> str:
    """One spelling for each value: `1.50`, `15e-1` and `1.5` are all `1.5`. Far from 1 it has an exponent."""
    match = _NUMBER.fullmatch(number)
    if not match or len(match[5] or "") > 18:
        return number
    sign, whole, fraction, exponent_sign, exponent = match.groups("")
    digits = (whole + fraction).lstrip("0")
    significant = digits.rstrip("0")
    if not significant:
        return "0"
    power = int(exponent_sign + (exponent or "0")) - len(fraction) + len(digits) - len(significant)
    if abs(power) > 400:
        return f"{sign}{significant}e{power}"
    return format(Decimal(f"{sign}{significant}e{power}"), "f")
