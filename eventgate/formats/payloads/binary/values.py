"""The JSON values that stand for what JSON has no type for. Nothing is rounded, and no value makes these raise."""

import functools
import math
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import msgspec
import numpy as np

Convert = Callable[[Any], Any]

_EPOCH = date(1970, 1, 1)
_DAY = 86_400
_SECONDS = [f"{second:02d}" for second in range(60)]
_MINUTES = [f"{hour}:{minute}:" for hour in _SECONDS[:24] for minute in _SECONDS]


@functools.lru_cache(maxsize=4096)
def date_text(days: int) -> str:
    """A year that has no four digits is spelt out too, for the field to refuse."""
    try:
        return (_EPOCH + timedelta(days)).isoformat()
    except OverflowError:
        return str(np.datetime64(days, "D"))


def clock_text(seconds: int, nanos: int) -> str:
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{fraction_text(nanos)}"


def local_text(seconds: int, nanos: int) -> str:
    return (
        f"{date_text(seconds // _DAY)}T{_MINUTES[seconds // 60 % 1440]}{_SECONDS[seconds % 60]}{fraction_text(nanos)}"
    )


def fraction_text(nanos: int) -> str:
    """None, three, six or nine digits."""
    return f".{nanos:09d}".removesuffix("000").removesuffix("000") if nanos else ""


def double_value(value: float) -> float | msgspec.Raw:
    """NaN and the infinities are written as words, which strict JSON refuses. The encoder would write null."""
    if math.isfinite(value):
        return value
    return msgspec.Raw(b"NaN" if math.isnan(value) else b"Infinity" if value > 0 else b"-Infinity")


def float_value(value: float) -> float | msgspec.Raw:
    """By its shortest text, a 32-bit 0.1 stays 0.1."""
    return double_value(float(str(np.float32(value))))
