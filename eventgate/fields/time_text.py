"""Columns of microseconds since 1970, from text. A value that names no instant, or more than one, becomes null."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from time import strptime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.support import native
from eventgate.support.arrays import completed, mask, matches, null_unless, nulls, patch

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND, _SECOND, _MINUTE, _DAY = timedelta(microseconds=1), 10**6, 60 * 10**6, 86400 * 10**6
FIRST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
LAST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND

# Arrow refuses a whole batch for one 30 February, so the calendar is in the expression.
_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_MONTH_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = f"([0-9]{{4}}-({_MONTH_DAY})|({_LEAP_YEAR})-02-29)"
_HOUR = "([01][0-9]|2[0-3])"
_LOCAL = rf"{_DATE}[Tt ]{_HOUR}:[0-5][0-9](:[0-5][0-9](\.[0-9]{{1,6}})?)?"
_OFFSET = f"([Zz]|[+-]{_HOUR}(:?[0-5][0-9])?)"


def agreed(readings: Iterable[pa.Array]) -> pa.Array:
    """The value that the formats which can read a text all give, if it is on the calendar."""
    micros, *others = readings
    ambiguous = np.zeros(len(micros), bool)
    for other in others:
        ambiguous |= mask(pc.not_equal(micros, other))
        micros = pc.coalesce(micros, other)
    return null_unless(micros, ~ambiguous & mask(pc.greater_equal(micros, FIRST)) & mask(pc.less_equal(micros, LAST)))


def dates(micros: pa.Array) -> pa.Array:
    """Null for any time but midnight."""
    whole_days = micros.fill_null(0).to_numpy() % _DAY == 0
    return pc.divide(null_unless(micros, whole_days), _DAY).cast(pa.int32()).cast(pa.date32())


def epoch(text: pa.Array, decimals: int) -> pa.Array:
    """`decimals` is how many of them a microsecond takes."""
    if decimals < 0:
        return finer_epoch(text, decimals, truncate=False)
    fraction = rf"(\.[0-9]{{1,{decimals}}})?" if decimals else ""
    numbers = null_unless(text, matches(text, f"-?[0-9]{{1,{18 - decimals}}}{fraction}"))
    return numbers.cast(pa.decimal128(18, decimals)).view(pa.decimal128(18, 0)).cast(pa.int64())


def finer_epoch(text: pa.Array, decimals: int, *, truncate: bool) -> pa.Array:
    """With digits past the microsecond, which are zeros or are cut. As on a clock, a cut goes back in time."""
    text = null_unless(text, matches(text, rf"-?[0-9]{{1,{18 - decimals}}}(\.[0-9]+)?"))
    fits = matches(text, r"[^.]*(\.[0-9]{1,12}0*)?")
    short = pc.replace_substring_regex(text if truncate else null_unless(text, fits), r"(\.[0-9]{12})[0-9]+", r"\1")
    exact = short.cast(pa.decimal128(38, 12)).view(pa.decimal128(38, 12 - decimals))
    micros = pc.floor(exact)
    return (micros if truncate else null_unless(micros, mask(pc.equal(micros, exact)))).cast(pa.int64())


def to_the_microsecond(text: pa.Array, *, truncate: bool) -> pa.Array:
    """Without the decimals past the sixth: all of them, or else only zeros."""
    return pc.replace_substring_regex(
        text, r"([.,][0-9]{6})" + ("[0-9]+" if truncate else "0+") + r"($|[^0-9])", r"\1\2"
    )


def with_utc_as_offset(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, " UTC$", "Z")


def by_pattern(text: pa.Array, pattern: str, zone: str | None) -> pa.Array:
    micros = _strptime(text, pattern)
    return _in_zone(micros, zone) if zone and "%z" not in pattern else micros


def iso_date(text: pa.Array) -> pa.Array:
    return _iso(text, _DATE, None)


def iso_instant(text: pa.Array, zone: str | None) -> pa.Array:
    if native.reader:
        return completed(native.reader.instants(text.view(pa.binary())), text, lambda others: _instant(others, zone))
    return _instant(text, zone)


def _instant(text: pa.Array, zone: str | None) -> pa.Array:
    micros = _iso(text, _LOCAL + _OFFSET, "UTC")
    return pc.coalesce(micros, _in_zone(_iso(text, _LOCAL, None), zone)) if zone else micros


def _iso(text: pa.Array, form: str, zone: str | None) -> pa.Array:
    return pc.ascii_upper(null_unless(text, matches(text, form))).cast(pa.timestamp("us", zone)).cast(pa.int64())


def _strptime(text: pa.Array, pattern: str) -> pa.Array:
    """Python's reading is the definition. Arrow's is taken where it writes back to the very same text."""
    micros = pa.nulls(len(text), pa.int64())
    if re.fullmatch(r"(%[YmdHMS]|[ -$&-~])*", pattern):
        times = pc.strptime(text, pattern, "s", error_is_null=True)
        exact = mask(pc.equal(pc.strftime(times, pattern), text))
        micros = pc.multiply(null_unless(times, exact).cast(pa.int64()), _SECOND)
    # Without a separator, a value that is a digit short could be read in two ways.
    width = len(_EPOCH.strftime(pattern)) if re.search("%[a-zA-Z]%[mdHMS]", pattern) else 0
    directives = set(re.findall("%(.)", pattern))

    def read(value: str) -> int | None:
        if any(char.isdigit() and not char.isascii() for char in value[:200]) or len(value) > 200:
            return None
        if len(value) < width and not re.search("%[fzaAB]", pattern):
            return None
        try:
            time = datetime.strptime(value, pattern)  # noqa: DTZ007 (the caller applies the zone)
        except ValueError:
            return None
        # Python carries day 366 into the next year, and ignores a weekday that contradicts the date.
        if directives & {"j", "a", "A"}:
            said, real = strptime(value, pattern), time.timetuple()
            if (said.tm_yday, said.tm_wday) != (real.tm_yday, real.tm_wday):
                return None
        return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // _MICROSECOND

    return patch(micros, nulls(micros) & ~nulls(text), text, read)


def _in_zone(local: pa.Array, name: str) -> pa.Array:
    """From wall-clock time to UTC. A time that a clock change skips or repeats becomes null."""
    zone = ZoneInfo(name)
    wall = local.fill_null(0).to_numpy()
    # Since 1973 every clock change has been on a whole minute, so one look-up serves the minute.
    step = np.where(wall > 3 * 366 * _DAY, _MINUTE, _SECOND)
    ticks, positions = np.unique(np.clip(wall - wall % step, FIRST, LAST), return_inverse=True)
    offsets = []
    for tick in ticks.tolist():
        time = (_EPOCH + tick * _MICROSECOND).replace(tzinfo=zone)
        offset = time.utcoffset()
        unique = offset is not None and offset == time.replace(fold=1).utcoffset()
        offsets.append(offset // _MICROSECOND if offset is not None and unique else None)
    return pc.subtract(local, pa.array(offsets, pa.int64()).take(positions))
