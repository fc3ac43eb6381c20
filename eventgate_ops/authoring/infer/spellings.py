"""The ways in which a column of texts might be written, and how many of them each way reads."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

from eventgate.fields import FIELD_TYPES
from eventgate.fields.spec import FieldSpec
from eventgate.support.arrays import Mask, matches, nulls
from eventgate_ops.authoring.contract_yaml import Keys

MAX_SCALE = 9
WHOLE = "[+-]?[0-9]+"
_MARKS = ",. '\u00a0\u202f"
_SEPARATORS = [(point, group) for group in (None, *_MARKS) for point in ".," if point != group]
_ORDERS = [("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d")]
_DAYS = [mark.join(order) for mark in "/.-" for order in _ORDERS]
_DAYS += [day.replace("%Y", "%y") for day in _DAYS if day != "%m.%d.%Y"]
_DAYS += ["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"]
_CLOCKS = [" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%z", " %H:%M:%S %z"]
_CLOCKS += [" %H:%M:%S.%f%z", " %H:%M:%S.%f %z"]
_TRUTHS = [{"t", "f"}, {"y", "n"}, {"yes", "no"}, {"true", "false"}]
_EXPONENT = r".*([0-9][eE][+-]|[.,][0-9]+[eE])[0-9]+"


class Texts:
    """The different texts of a column, the commonest first, each with its count."""

    def __init__(self, texts: list[str]) -> None:
        counted = dict(Counter(texts).most_common())
        self.column, self._counts = pa.array(counted, pa.string()), np.array(list(counted.values()))

    def share(self, which: Mask | str) -> float:
        """Of the values that are marked, or that match a pattern."""
        marked = matches(self.column, which) if isinstance(which, str) else which
        return float(self._counts[marked].sum() / self._counts.sum())

    def matching(self, pattern: str) -> list[str]:
        return self.column.filter(matches(self.column, pattern)).to_pylist()

    def read(self, keys: Keys) -> pa.Array:
        return _read(keys, self.column)

    def share_read(self, keys: Keys) -> float:
        """By the gate's own reading. A few are tried first, as most forms fail at once."""
        some = self.column[:: max(1, len(self.column) // 8)]
        return self.share(~nulls(self.read(keys))) if _read(keys, some).null_count < len(some) else 0

    def share_read_differently(self, keys: Keys, rival: Keys) -> float:
        pairs = zip(self.read(keys).to_pylist(), self.read(rival).to_pylist(), strict=True)
        return self.share(np.array([None not in pair and pair[0] != pair[1] for pair in pairs]))


def _read(keys: Keys, texts: pa.Array) -> pa.Array:
    return FIELD_TYPES[keys["type"]]("value", "value", ("value",), "value", FieldSpec(**keys)).read(texts)


def spellings(texts: Texts, *, untyped: bool) -> Iterator[Keys]:
    """Every form that most of the texts might have, the plainest first."""
    if untyped:
        yield {"type": "boolean"}
        seen = {text.lower() for text in texts.matching("[A-Za-z]{1,5}")}
        # A column of only F, or of only N, is more likely a code.
        if any(pair <= seen for pair in _TRUTHS) or seen & {"yes", "no"}:
            yield {"type": "boolean", "loose": True}
    yield from _of_numbers(texts, untyped)
    if texts.share(r".*[0-9].*[-/., ].*[0-9].*") > 0.5:
        yield from _of_times(texts)


def share_of_codes(texts: Texts) -> float:
    """Leading zeros and long runs of digits are those of a code, which a number would not keep."""
    return texts.share(r"[+-]?0[0-9].*|[+-]?[0-9]{16,}|\+[0-9]{8,}")


def _of_numbers(texts: Texts, untyped: bool) -> Iterator[Keys]:
    mostly_whole = texts.share(WHOLE) > 0.5
    if share_of_codes(texts) > (0 if mostly_whole else 0.1):
        return
    if untyped and mostly_whole:
        yield {"type": "integer"}
        if texts.share(r"-?[0-9]+e\+[0-9]+"):  # as R writes 100000
            yield {"type": "integer", "loose": True}
    numbers = texts.matching(r"[+-]?[0-9.,' \x{a0}\x{202f}]*[0-9][.,]?([eE][+-]?[0-9]+)?")
    marks = set("".join(numbers)) & set(_MARKS)
    if not (marks or any(re.fullmatch(_EXPONENT, text) for text in numbers)):
        return
    bare_point = any(re.match("[+-]?[.,]", text) or text[-1] in ".," for text in numbers)
    for loose in [{}, {"loose": True}] if bare_point else [{}]:
        for point, group in _SEPARATORS:
            # A comma is the point only where one is written, or where full stops may group the thousands.
            if (not group or group in marks) and (point == "." or "," in marks or group == "."):
                yield from (keys | loose for keys in _with_separators(numbers, point, group, untyped))


def _with_separators(numbers: list[str], point: str, group: str | None, untyped: bool) -> Iterator[Keys]:
    # A value that is no number this way, such as a date among amounts, has no say in the scale.
    form = re.compile(rf"[+-]?[0-9{group or ''}]*([{point}][0-9]*)?([eE][+-]?[0-9]+)?")
    fitting = list(filter(form.fullmatch, numbers))
    scale, separators = scale_of(fitting, point), {"decimal_separator": point} if point != "." else {}
    if scale > MAX_SCALE or any(re.fullmatch(_EXPONENT, text) for text in fitting):
        if not group:
            yield long_number([text.replace(point, ".") for text in fitting], as_float=untyped) | separators
    elif scale or point == "." or group == ".":
        grouping = {"thousands_separator": group} if group else {}
        yield {"type": "decimal", "scale": max(2, scale)} | separators | grouping


def long_number(texts: list[str], *, as_float: bool) -> Keys:
    """For numbers with many decimals or an exponent: a float, unless that would round one."""
    numbers = [
        Decimal(text) for text in texts if re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?", text)
    ]
    if as_float and all(map(_survives_a_float, numbers)):
        return {"type": "float"}
    scale = max((-int(number.as_tuple().exponent) for number in numbers), default=0)
    loose = {"loose": True} if "e" in "".join(texts).lower() else {}
    return {"type": "decimal", "scale": min(38, max(2, scale))} | loose


def _survives_a_float(number: Decimal) -> bool:
    digits = len(number.as_tuple().digits)
    return number in (Decimal(repr(float(number))), Decimal(f"{float(number):.{min(digits, 40) - 1}e}"))


def scale_of(texts: list[str], point: str) -> int:
    return min(38, max((len(text.partition(point)[2]) for text in texts), default=0))


def _of_times(texts: Texts) -> Iterator[Keys]:
    yield {"type": "date"}
    extras = finer_times(texts)
    yield from ({"type": "timestamp"} | zone | extra for extra in extras for zone in ({}, {"timezone": "UTC"}))
    # 13.4.10 is a version. Whoever writes a year in two digits pads the day and the month.
    padded, clocks = texts.share(r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}( .*)?") > 0.9, texts.share(".*:.*") > 0.5
    for day in _DAYS + ["%y-%b-%d"] * _may_begin_with_years(texts):
        if ("." in day and "%y" in day and not padded) or not texts.share(_outline(day)):
            continue
        yield {"type": "date", "format": day}
        for clock in _CLOCKS if clocks else ():
            keys = {"type": "timestamp", "format": day + clock} | ({} if "%z" in clock else {"timezone": "UTC"})
            yield from (keys | extra for extra in (extras if "%f" in clock else [{}]))


def _may_begin_with_years(texts: Texts) -> bool:
    """In 25-Apr-01 the day nearly always comes first, but a feed has more days than years, and recent years."""
    dates = texts.matching(r"[0-9]{2}-[A-Za-z]{3}-[0-9]{2}( .*)?")
    starts, ends = {int(date[:2]) for date in dates}, {date[7:9] for date in dates}
    return len(ends) > max(2, len(starts)) and 5 < max(starts) <= datetime.now(UTC).year % 100 + 1


def _outline(day: str) -> str:
    """A pattern that is far cheaper to try than the format, and matches whatever begins with such a day."""
    return re.sub("%[dmyY]", r"\\s*[0-9]+", re.sub("%[bB]", r"\\s*[A-Za-z]+", re.escape(day.replace(" ", "")))) + ".*"


def finer_times(texts: Texts) -> list[Keys]:
    """What a timestamp may need for these, beginning with nothing."""
    has_suffix, has_more_decimals = texts.share(".* UTC"), texts.share(r".*\.[0-9]{7}.*")
    loose: Keys = {"loose": True}
    tried: list[Keys] = [{}, loose] if has_suffix or has_more_decimals else [{}]
    if has_more_decimals:
        tried.append({"precision": "truncate"} | (loose if has_suffix else {}))
    return tried


def meaning(keys: Keys) -> tuple[str, str]:
    """What makes two forms read one text differently: the decimal separator, and which part of a date comes first."""
    return keys.get("decimal_separator", "."), keys.get("format", "")[:2].replace("%b", "%B").replace("%Y", "")
