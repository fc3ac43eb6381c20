"""Columns of numbers from text, and back to their canonical digits."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.fields.spec import FieldSpec
from eventgate.support import native
from eventgate.support.arrays import completed, mask, matches, null_unless, nulls, patch
from eventgate.support.strict_json import scale_free


def without_separators(text: pa.Array, spec: FieldSpec, *, whole: bool) -> pa.Array:
    point, thousands = spec.decimal_separator, spec.thousands_separator
    if point == "." and not thousands:
        return text
    grouped = f"|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})+" if thousands else ""
    digits = "[0-9]*" if spec.loose else "[0-9]+"
    fraction = "" if whole else f"([{point}]{digits})?([eE][+-]?[0-9]+)?"
    text = null_unless(text, matches(text, f"[+-]?({digits}{grouped}){fraction}"))
    if thousands:
        text = pc.replace_substring(text, thousands, "")
    return pc.replace_substring(text, point, ".")


def written_out(text: pa.Array) -> pa.Array:
    """From `.5`, `5.`, `0.500` or `5e-1`, the shortest plain digits."""
    text = null_unless(text, matches(text, r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,9})?"))
    for old, new in (
        (r"^(?:\+|(-))?\.", r"\10."),
        (r"^\+", ""),
        (r"\.0*($|[eE])", r"\1"),
        (r"(\.[0-9]*[1-9])0+$", r"\1"),
    ):
        text = pc.replace_substring_regex(text, old, new)
    return patch(text, matches(text, ".*[eE].*"), text, scale_free)


def whole_floats(text: pa.Array) -> pa.Array:
    """A larger one may have been rounded on its way through a float."""
    values = integers(written_out(text))
    return null_unless(values, mask(pc.less_equal(values, 2**53)) & mask(pc.greater_equal(values, -(2**53))))


def integers(text: pa.Array) -> pa.Array:
    if native.reader:
        return completed(native.reader.integers(text.view(pa.binary())), text, _integers)
    return _integers(text)


def _integers(text: pa.Array) -> pa.Array:
    short = matches(text, "-?[0-9]{1,18}")
    return patch(null_unless(text, short).cast(pa.int64()), ~short & ~nulls(text), text, _long_integer)


def _long_integer(text: str) -> int | None:
    match = re.fullmatch(r"([+-]?)0{0,99}([0-9]{1,19})", text)
    if match and np.iinfo(np.int64).min <= (value := int(match[1] + match[2])) <= np.iinfo(np.int64).max:
        return value
    return None


def floats(text: pa.Array) -> pa.Array:
    values = null_unless(text, matches(text, r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,9})?")).cast(pa.float64())
    return pc.add(null_unless(values, mask(pc.is_finite(values))), 0.0)  # adding zero turns -0.0 into 0.0


def decimals(text: pa.Array, digits: int, scale: int) -> pa.Array:
    if native.reader:
        usual = native.reader.decimals(text.view(pa.binary()), digits, scale)
        return completed(usual, text, lambda others: _decimals(others, digits, scale))
    return _decimals(text, digits, scale)


def _decimals(text: pa.Array, digits: int, scale: int) -> pa.Array:
    whole = digits - scale
    fraction = rf"(\.[0-9]{{1,{scale}}})?" if scale else ""
    readable = matches(text, rf"[+-]?0*{f'[0-9]{{1,{whole}}}' if whole else '0'}{fraction}")
    return null_unless(text, readable).cast(pa.decimal128(digits, scale))


def float_digits(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    return patch(text, mask(pc.match_substring(text, "e")), text, scale_free)


def decimal_digits(values: pa.Array) -> pa.Array:
    """Without needless zeros."""
    text = values.cast(pa.string())
    if not values.type.scale:
        return text
    plain = pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
    if values.type.scale > 6:  # Arrow writes small values with an exponent
        return patch(plain, mask(pc.match_substring(text, "E")), text, scale_free)
    return plain
