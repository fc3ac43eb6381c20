"""What a file holds, seen without a contract."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.sizes import Capacity
from eventgate.contract.spec import FilesSpec
from eventgate.formats.files.planning import plan
from eventgate.formats.files.reading import read_records_and_settings
from eventgate.formats.files.splits import InputFile, Kind
from eventgate.formats.payloads.column_names import distinct_names
from eventgate.formats.payloads.csv_text import split_rows
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.records import RECORDS
from eventgate.support import strict_json
from eventgate.support.arrays import flat, nulls

SAMPLE_ROWS = 10_000
_ROWS_OF_A_GROUP, _LAST_ROWS = 100, 10
_SPLIT_BYTES, _SAMPLE_BYTES = 1 << 20, 32 << 20
_JSON_TYPES = {
    str: "string",
    int: "integer",
    strict_json.Number: "float",
    bool: "boolean",
    list: "array",
    dict: "object",
}


@dataclass(frozen=True)
class Sample:
    file: InputFile
    records: pa.Table
    """The RECORDS, readable or not."""
    read_as: str | None
    """That of them all."""
    by_id: dict[str, dict[str, Any]]
    """Those that are objects, parsed as strict JSON is. A CSV cell is its text, or None; the decimals and times of
    Parquet and Avro are text."""
    is_whole: bool

    @property
    def kind(self) -> Kind:
        return self.file.kind

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.by_id.values())

    @property
    def by_line(self) -> dict[int, dict[str, Any]]:
        lines = zip(self.records["record_id"].to_pylist(), self.records["line"].to_pylist(), strict=True)
        return {line: self.by_id[record_id] for record_id, line in lines if record_id in self.by_id}

    @property
    def title_lines(self) -> int:
        """Those above a CSV file's header."""
        breaks = sum(name.count("\n") for name in self.header)
        return max(0, self.file.splits[0].part.position - 2 - breaks) if self.header and self.file.splits else 0

    @property
    def header(self) -> tuple[str, ...]:
        return self.file.csv.header if self.file.csv else ()

    @property
    def shape(self) -> dict[str, Any] | None:
        """A Parquet or Avro file's declared types, as in `typed_columns`."""
        settings = json.loads(self.read_as or "{}")
        if "schema" in settings:
            from eventgate.formats.files.avro_sample import declared_shape  # its library is slow to import

            return declared_shape(settings["schema"])
        return settings.get("columns")


def sample_file(location: str, files: FilesSpec, *, scratch: str, rows: int = SAMPLE_ROWS) -> Sample:
    """About `rows` records. In a large file they are runs of neighbours, spread from its start to its very end."""
    file = plan(location, files, (), scratch, Capacity(records=_SPLIT_BYTES, bytes=_SPLIT_BYTES))
    count = min(len(file.splits), _SAMPLE_BYTES // _SPLIT_BYTES, rows)
    chosen = [file.splits[index * (len(file.splits) - 1) // max(count - 1, 1)] for index in range(count)]
    taken, read_as, is_whole = RECORDS.empty_table(), None, count == len(file.splits)
    for done, split in enumerate(chosen):
        records, read_as = read_records_and_settings(split, received_at=datetime.now(UTC))
        share = (rows - len(taken)) // (count - done)
        is_whole &= len(records) <= share
        last = min(_LAST_ROWS, share // 2) if done == count - 1 and len(records) > share else 0
        taken = pa.concat_tables([taken, records[: share - last], records[len(records) - last :]])
    return Sample(file, taken, read_as, _parsed(file, files, taken, read_as), is_whole)


def with_every_group(
    sample: Sample, files: FilesSpec, group_of: Callable[[pa.Table], pa.Array], *, most_groups: int
) -> Sample:
    """Reads the whole file, and adds records of each group of which the sample has few or none.

    `group_of` gives a text, or null, for each of some RECORDS. The reading ends once it has given over `most_groups`.
    """
    if sample.is_whole:
        return sample

    def groups(records: pa.Table) -> pa.Array:
        read_as = pa.repeat(pa.scalar(sample.read_as, pa.string()), len(records))
        return group_of(records.set_column(RECORDS.get_field_index("read_as"), "read_as", read_as))

    counts, parts = Counter(groups(sample.records).drop_null().to_pylist()), [sample.records]
    for split in sample.file.splits:
        if len(counts) > most_groups:
            break
        records, _ = read_records_and_settings(split, received_at=datetime.now(UTC))
        records = records.filter(pc.invert(pc.is_in(records["record_id"], sample.records["record_id"])))
        found = groups(records)
        for group in pc.unique(found.drop_null()).to_pylist()[: most_groups + 1]:
            if (lacking := _ROWS_OF_A_GROUP - counts[group]) > 0:
                parts.append(records.take(pc.indices_nonzero(pc.equal(found, group))[:lacking]))
                counts[group] += len(parts[-1])
    records = pa.concat_tables(parts).sort_by("record_id")
    return replace(sample, records=records, by_id=_parsed(sample.file, files, records, sample.read_as))


def _parsed(file: InputFile, files: FilesSpec, records: pa.Table, read_as: str | None) -> dict[str, dict[str, Any]]:
    payloads = flat(records["payload"])
    values: Iterable[Any]
    if (layout := file.csv) and len(records):
        columns, _ = split_rows(payloads, layout.settings, files)
        names, null_values, malformed = distinct_names(layout.header), files.nulls, nulls(columns[0])
        texts = ([None if text in null_values else text for text in column.to_pylist()] for column in columns)
        rows = zip(malformed, *texts, strict=True)
        values = (None if bad else dict(zip(names, cells, strict=True)) for bad, *cells in rows)
    elif file.kind == "avro" and read_as:
        from eventgate.formats.files.avro_sample import decoded  # its library is slow to import

        values = decoded(json.loads(read_as)["schema"], payloads.to_pylist())
    else:
        values = map(read_payload, payloads.to_pylist())
    pairs = zip(records["record_id"].to_pylist(), values, strict=True)
    return {record_id: value for record_id, value in pairs if isinstance(value, dict)}


def file_columns(location: str, files: FilesSpec, *, scratch: str) -> list[tuple[str, str]]:
    """Each column's name as written, dotted if nested, and its type, in file order.

    Parquet and Avro declare their types. In JSON they are those seen in a sample, joined by `|` if there are several,
    and `null` if there are none. Every CSV column is `text`: only a contract says what it holds.
    """
    sample = sample_file(location, files, scratch=scratch)
    if sample.kind == "csv":
        used = {name for row in sample.rows for name, text in row.items() if text is not None}
        names = zip(distinct_names(sample.header), sample.header, strict=True)
        return [(name, "text") for name, written in names if written.strip() or name in used]
    if sample.shape:
        return list(_declared(sample.shape, ""))
    seen: dict[str, set[str]] = defaultdict(set)
    for row in sample.rows:
        _observe(row, "", seen)
    return [(name, "|".join(sorted(types)) or "null") for name, types in seen.items() if types != {"object"}]


def _declared(shape: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, member in shape.items():
        if not isinstance(member, dict):
            yield prefix + name, member if isinstance(member, str) else "array"
        inner = member[0] if isinstance(member, list) else member
        if isinstance(inner, dict):
            yield from _declared(inner, f"{prefix}{name}.")


def _observe(row: dict[str, Any], prefix: str, seen: dict[str, set[str]]) -> None:
    for name, value in row.items():
        seen[prefix + name].update([] if value is None else [_JSON_TYPES[type(value)]])
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict):
                _observe(inner, f"{prefix}{name}.", seen)
