"""The native reader, built from `reader/`. Text crosses as binary arrays, both ways."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

import pyarrow as pa

Plan: TypeAlias = Keys | FieldPlan | list[Plan]
"""A list is of plans that all read one value, in which no key is unknown."""
Keys: TypeAlias = dict[str, Plan]
FieldPlan: TypeAlias = tuple[Collection[str], bool, str, Plan | None]
"""The kinds of JSON value taken, whether the cell holds JSON, the decimal separator, and an array's elements.

With `exponent` among the kinds, a number keeps its exponent, and is not written out.
"""

ReadCells: TypeAlias = tuple[pa.Array, list[ReadCell]]
"""Each row's shape, and the cell of each field, depth first. An array of plain values has one cell and no shapes."""
ReadCell: TypeAlias = tuple[pa.Array, pa.Array, tuple[pa.Array, ReadCells] | None]
"""The text, why a row has none, and an array's offsets and elements."""

class Reader:
    def __init__(self, keys: Keys, max_depth: int) -> None: ...
    def read(self, payloads: pa.Array, keep_unknown: bool) -> tuple[ReadCells, pa.Array | None]:
        """The cells and, with `keep_unknown`, the unknown keys as JSON."""

    def texts(self, payloads: Sequence[bytes]) -> list[list[str | None]]:
        """Only the text of each cell, without the fixed cost of Arrow arrays."""

def integers(texts: pa.Array) -> pa.Array:
    """Like `decimals` and `instants`, null for all but the usual spellings."""

def decimals(texts: pa.Array, digits: int, scale: int) -> pa.Array: ...
def instants(texts: pa.Array) -> pa.Array:
    """Microseconds since 1970."""

def canonical_json(texts: pa.Array) -> pa.Array: ...
def fingerprints(rows: pa.StructArray) -> bytes:
    """Members are in order of name, and are canonical text, booleans, int64, decimals, or lists or structs of those."""

def crc32(values: pa.Array) -> pa.Array: ...
def xxh3(values: pa.Array) -> bytes:
    """XXH3-128 of each value, end to end."""

def hmac(key: bytes, values: pa.Array) -> bytes: ...
def sha256(values: pa.Array) -> bytes: ...
