"""The plan for reading a file: parts that workers read independently."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["lines", "document", "csv", "parquet", "avro"]


@dataclass(frozen=True)
class CsvLayout:
    """How one CSV file is written."""

    header: tuple[str, ...]
    delimiter: str
    encoding: str
    newline: bytes
    reach: int
    """How many bytes a row that spans lines may have. Past that, its opening quote counts as a stray one."""


class Part(NamedTuple):
    """A range of bytes that holds whole records."""

    location: str
    start: int
    size: int
    position: int
    """That of its first line or row, counting from 1."""
    rows: int
    """About how many lines or rows it has."""
    checksum: int | None = None
    """None for a copy that only this run has."""


@dataclass(frozen=True)
class Split:
    """All that `read_split` needs to read one part of a file, in any process."""

    name: str
    file_hash: str
    kind: Kind
    part: Part
    csv: CsvLayout | None = None
    new_from: int = 0
    """In a log that grew, the position of the first record that the store does not have."""
    envelope: bool = False
    """Its records are Pub/Sub messages in the REST form."""


@dataclass(frozen=True)
class InputFile:
    """`name` is the base name. `hash` (SHA-256, keyed by any secret) and `size` are of the gunzipped content."""

    name: str
    path: str
    hash: str
    size: int
    splits: tuple[Split, ...]
    kind: Kind = "lines"
    csv: CsvLayout | None = None
    encoding: str = "utf-8"
