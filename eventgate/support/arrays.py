"""Small conversions between Arrow arrays and NumPy masks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def mask(flags: pa.Array | pa.ChunkedArray) -> Mask:
    """True where the flag is true; null counts as false."""
    flags = flat(flags)
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def nulls(values: pa.Array | pa.ChunkedArray) -> Mask:
    return mask(values.is_null()) if values.null_count else np.zeros(len(values), bool)


def null_unless(values: pa.Array, keep: Mask) -> pa.Array:
    """The same array, with null wherever `keep` is false.

    The bytes may stay in the buffer under the nulls, where they still count in its size and are serialized. To be rid
    of them, `take` with masked indices.
    """
    if keep.all():
        return values
    if values.offset or values.type.num_fields:
        return values.take(pa.array(np.arange(len(values)), mask=~keep))
    return pa.Array.from_buffers(values.type, len(values), [_bits(keep & ~nulls(values)), *values.buffers()[1:]])


def _bits(flags: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def matches(text: pa.Array, pattern: str) -> Mask:
    """Whether the whole value matches, by RE2 and so in linear time."""
    return mask(pc.match_substring_regex(text, rf"\A(?:{pattern})\z"))


def patch(values: pa.Array, where: Mask, source: pa.Array, convert: Callable[[Any], Any]) -> pa.Array:
    """Replace the few values that Arrow cannot work out with `convert` of the same rows of `source`."""
    if not where.any():
        return values
    distinct = source.filter(where).dictionary_encode()
    converted = pa.array([convert(value) for value in distinct.dictionary.to_pylist()], values.type)
    return pc.replace_with_mask(values, pa.array(where), converted.take(distinct.indices))


def completed(values: pa.Array, text: pa.Array, parse: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """The `values` that a quick reading found in `text`, and what `parse` makes of the texts that it left."""
    if values.null_count == text.null_count:
        return values
    left = pa.array(nulls(values) & ~nulls(text))
    return pc.replace_with_mask(values, left, parse(text.filter(left)))


def fixed_width(data: bytes | NDArray[Any], width: int, valid: Mask | None = None) -> pa.Array:
    """Binary values of one width, laid end to end in `data`, without a copy."""
    buffer = pa.py_buffer(data)
    count = buffer.size // width
    offsets = pa.py_buffer(np.arange(0, (count + 1) * width, width, dtype=np.int32))
    validity = None if valid is None or valid.all() else _bits(valid)
    return pa.Array.from_buffers(pa.binary(), count, [validity, offsets, buffer])


def value_bytes(values: pa.Array) -> pa.Buffer:
    """The bytes of a binary or string array, end to end."""
    _, offsets, data = values.buffers()
    if not len(values) or data is None:
        return pa.py_buffer(b"")
    bounds = np.frombuffer(offsets, np.int32, len(values) + 1, values.offset * 4)
    return data.slice(int(bounds[0]), int(bounds[-1] - bounds[0]))


def tally(values: pa.Array | pa.ChunkedArray) -> dict[Any, int]:
    return {pair["values"]: pair["counts"] for pair in values.value_counts().to_pylist()}


def list_offsets(lists: pa.Array) -> NDArray[np.int32]:
    """Offsets into `lists.flatten()`."""
    return np.concatenate([[0], np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy())]).astype(np.int32)
