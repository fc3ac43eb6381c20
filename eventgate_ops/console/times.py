"""What a person types into a time box. The pages give all times in UTC, so one without an offset is in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from eventgate.support.durations import parse_time
from eventgate.support.errors import InvalidInput

_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?Z?")
HINT = "Write an age such as 2h or 7d, or a time in UTC such as 15:10, 2026-01-31 or 2026-01-31 15:10."


def moment(text: str) -> datetime | None:
    """None if it is no time. A time of day is the latest that has passed."""
    if match := _TIME_OF_DAY.fullmatch(text.upper()):
        now = datetime.now(UTC)
        today = datetime.combine(now.date(), time(int(match[1]), int(match[2]), int(match[3] or 0)), UTC)
        return today if today <= now else today - timedelta(days=1)
    for spelling in (text.lower(), text.upper(), f"{text.upper()}Z"):
        with suppress(InvalidInput):
            return parse_time(spelling)
    return None
