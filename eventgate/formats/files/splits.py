"""The plan for reading a file: parts that workers read independently."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from eventgate.formats.payloads.csv_dialect import Dialect

Kind = Literal["lines", "document", "objects", "csv", "parquet", "avro"]
JSON_KINDS = ("lines", "document", "objects")
Partitions = tuple[tuple[str, str | None], ...]
"""The names and values that are read from the folders of a file."""


@dataclass(frozen=True)
class CsvLayout:
    """How one CSV file is written."""

    header: tuple[str, ...]
    dialect: Dialect
    encoding: str
    newline: bytes
    reach: int
    """How many bytes a row that spans lines may have. Past that, its opening quote counts as a stray one."""

    @property
    def settings(self) -> dict[str, Any]:
        """Its rows' `read_as`."""
        return {"kind": "csv", "header": self.header, **self.dialect.settings, "encoding": self.encoding}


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
    partitions: Partitions = ()


@dataclass(frozen=True)
class InputFile:
    """`name` is the base name. `size` is of the gunzipped content, and `hash` its `file_id`, keyed by any secret."""

    name: str
    path: str
    hash: str
    size: int
    splits: tuple[Split, ...]
    kind: Kind = "lines"
    csv: CsvLayout | None = None
    encoding: str = "utf-8"
    partitions: Partitions = ()
    advice: str | None = None
    """For a file that can be read, but probably not as was meant."""
    rows_at: str | None = None
    """The key of the list that holds a document's rows, if it has other keys too, which are not read."""
