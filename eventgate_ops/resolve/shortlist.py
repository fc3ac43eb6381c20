"""Rules out most rows in one pass, however many texts are wanted. Patterns take a pass for every few hundred."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from eventgate.support.arrays import Mask, value_bytes

_FOLDED = bytes(range(128)).lower() + b"\x80" * 128
"""Beyond ASCII, all bytes count as one, so that letter case makes no difference there either."""
_SLOT_BITS, _STEP, _SCATTER = 24, 1 << 18, np.uint64(0x9E3779B97F4A7C15)


class Shortlist:
    """Knows each text by a few bytes: those that the fewest other texts share."""

    def __init__(self, texts: Collection[bytes]) -> None:
        self._width = width = min(8, *map(len, texts))
        folded = {text.translate(_FOLDED) for text in texts}
        parts = [[text[at : at + width] for at in range(len(text) - width + 1)] for text in folded]
        shared = Counter(part for some in parts for part in some)
        telling = b"".join(min(some, key=shared.__getitem__) for some in parts)
        self._taken = np.zeros(1 << _SLOT_BITS, bool)
        self._taken[self._slots(telling)[::width]] = True

    def may_hold(self, column: pa.Array) -> Mask:
        ends = np.cumsum(pc.binary_length(column).fill_null(0).to_numpy())
        data, found = memoryview(value_bytes(column.drop_null())), np.zeros(len(column), bool)
        for start in range(0, len(data), _STEP):
            slots = self._slots(bytes(data[start : start + _STEP + self._width]).translate(_FOLDED))
            found[np.searchsorted(ends, start + np.flatnonzero(self._taken[slots]), "right")] = True
        return found

    def _slots(self, data: bytes) -> NDArray[np.uint64]:
        """A hash of the bytes from each position on."""
        words: NDArray[np.uint64] = np.ndarray(len(data), "<u8", data + bytes(8), strides=(1,))
        return (words & np.uint64(256**self._width - 1)) * _SCATTER >> np.uint64(64 - _SLOT_BITS)
