"""Recognises a number that is a time. It takes both the name and the values to say so."""

import re
from typing import Any

from eventgate_ops.authoring.infer.words import TIME_WORDS, is_day, own_words

_UNITS = {
    "epoch_s": (1, {"s", "sec", "secs", "seconds"}),
    "epoch_ms": (10**3, {"ms", "millis", "milliseconds"}),
    "epoch_us": (10**6, {"us", "micros", "microseconds"}),
    "epoch_ns": (10**9, {"ns", "nano", "nanos", "nanoseconds"}),
}
_SECONDS = range(946_684_800, 4_102_444_800)
"""The years 2000 to 2099. No number is in them in two units."""


def epoch_format(name: str, texts: list[str]) -> str | None:
    found = own_words(name)
    if found and any(found[-1] in unit_words for _, unit_words in _UNITS.values()):
        found.pop()
    if not (found and found[-1] in TIME_WORDS and all(re.fullmatch(r"[1-9][0-9]{8,18}(\.[0-9]+)?", t) for t in texts)):
        return None
    numbers = [int(text.partition(".")[0]) for text in texts]
    ends = (min(numbers), max(numbers))
    return next((unit for unit, (size, _) in _UNITS.items() if all(end // size in _SECONDS for end in ends)), None)


def are_serial_days(name: str, numbers: list[Any]) -> bool:
    """Whether they look like a spreadsheet's dates: of 1927 to 2091 by the name, or else of some years around now."""
    if is_day(name):
        return all(10_000 <= number <= 70_000 for number in numbers)
    return len(numbers) > 1 and all(42_000 <= number <= 48_000 for number in numbers)


def states_its_unit(name: str, unit: str) -> bool:
    """As `ts_ms` does."""
    return own_words(name)[-1] in _UNITS[unit][1]
