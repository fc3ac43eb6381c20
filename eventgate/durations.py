"""Lengths of time as people type them: `90s`, `15m`, `1h`, `7d`."""

import re
from datetime import timedelta

from eventgate.errors import InvalidInput

Duration = str | int | float | timedelta

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_FORM = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,3})?) ?(ms|s|m|h|d)")


def parse_duration(value: Duration) -> timedelta:
    """A positive length of time, from text with a unit, a number of seconds or a timedelta."""
    if isinstance(value, str):
        match = _FORM.fullmatch(value.strip())
        length = timedelta(seconds=float(match[1]) * _UNITS[match[2]]) if match else timedelta()
    else:
        length = value if isinstance(value, timedelta) else timedelta(seconds=value)
    if length <= timedelta():
        raise InvalidInput(f"{value!r} is not a length of time; write a positive one such as 60s, 15m, 1h or 7d")
    return length
