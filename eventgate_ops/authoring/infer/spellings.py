"""The ways in which a column of texts might be written, and how many of them each way reads."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import pyarrow as pa

from eventgate.fields import FIELD_TYPES
from eventgate.fields.spec import FieldSpec
from eventgate.support.arrays import Mask, matches, nulls
from eventgate_ops.authoring.contract_yaml import Keys

MAX_SCALE = 9
_SEPARATORS = [(point, group) for group in (None, *",. '\u00a0\u202f") for point in ".," if point != group]
_ORDERS = [("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d")]
_DAYS = [mark.join(order) for mark in "/.-" for order in _ORDERS]
_DAYS += [day.replace("%Y", "%y") for day in _DAYS if day != "%m.%d.%Y"]
_DAYS += ["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"]
_CLOCKS = [" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%z", " %H:%M:%S %z"]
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


def _of_numbers(texts: Texts, untyped: bool) -> Iterator[Keys]:
    # Leading zeros and long runs of digits are those of a code, which a number would not keep.
    codes, whole = texts.share(r"[+-]?0[0-9].*|[+-]?[0-9]{16,}|\+[0-9]{8,}"), texts.share("[+-]?[0-9]+")
    if codes > (0 if whole > 0.5 else 0.1):
        return
    if untyped and whole > 0.5:
        yield {"type": "integer"}
    numbers = texts.matching(r"[+-]?[0-9.,' \x{a0}\x{202f}]*[0-9][.,]?([eE][+-]?[0-9]+)?")
    has_exponents = any(re.fullmatch(_EXPONENT, text) for text in numbers)
    if not (has_exponents or any(re.search(r"[^0-9eE+-]", text) for text in numbers)):
        return
    bare_point = any(re.match("[+-]?[.,]", text) or text[-1] in ".," for text in numbers)
    for loose in [{}, {"loose": True}] if bare_point else [{}]:
        for point, group in _SEPARATORS:
            separators = ({"decimal_separator": point} if point != "." else {}) | loose
            scale = scale_of(numbers, point)
            if has_exponents or scale > MAX_SCALE:
                plain = [text.replace(point, ".") for text in numbers]
                yield from [] if group else [long_number(plain, as_float=untyped) | separators]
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
    return {"type": "decimal", "scale": min(38, max(2, scale))} | (
        {"loose": True} if "e" in "".join(texts).lower() else {}
    )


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
    for day in (day for day in _DAYS if padded or not ("." in day and "%y" in day)):
        yield {"type": "date", "format": day}
        for clock in _CLOCKS if clocks else ():
            keys = {"type": "timestamp", "format": day + clock} | ({} if "%z" in clock else {"timezone": "UTC"})
            yield from (keys | extra for extra in (extras if "%f" in clock else [{}]))


def finer_times(texts: Texts) -> list[Keys]:
    """What a timestamp may need for these, beginning with nothing."""
    has_suffix, has_more_decimals = texts.share(".* UTC"), texts.share(r".*\.[0-9]{7}.*")
    loose: Keys = {"loose": True}
    cut = {"precision": "truncate"} | (loose if has_suffix else {})
    return [{}, *[loose] * bool(has_suffix or has_more_decimals), *[cut] * bool(has_more_decimals)]


def meaning(keys: Keys) -> tuple[str, str]:
    """What makes two forms read one text differently: the decimal separator, and which part of a date comes first."""
    return keys.get("decimal_separator", "."), keys.get("format", "")[:2].replace("%b", "%B").replace("%Y", "")
