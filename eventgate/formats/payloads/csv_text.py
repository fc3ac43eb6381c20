"""Batches of CSV rows, split into columns of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from eventgate.contract.reasons import CSV_CELLS, CSV_ENCODING, CSV_QUOTE, Fault
from eventgate.contract.spec import FilesSpec
from eventgate.formats.payloads.csv_dialect import Dialect
from eventgate.support.arrays import Mask, mask, matches, nulls, value_bytes

Split = tuple[list[pa.Array], Mask]
"""The text of each column, and the rows that could not be split into so many cells. Those are null."""


def split_rows(
    payloads: pa.Array, settings: Mapping[str, Any], files: FilesSpec
) -> tuple[list[pa.Array], dict[Fault, Mask]]:
    """By their `read_as`. A row that fails by that is tried as `files` has it, so that a replay can mend a setting."""
    rows, width = _decoded(payloads, settings["encoding"]), len(settings["header"])
    as_read, now = Dialect.from_settings(settings), Dialect.of(files, settings["delimiter"])
    columns, malformed = columns_of(rows, width, as_read)
    if not malformed.any():
        return columns, {}
    if now != as_read:
        again, still = columns_of(rows, width, now)
        columns, malformed = [pc.coalesce(*both) for both in zip(columns, again, strict=True)], malformed & still
    unreadable, quoted = nulls(rows), np.zeros(len(rows), bool)
    quoted[malformed] = [row is not None and now.split(row) is None for row in rows.filter(malformed).to_pylist()]
    quoted &= mask(pc.match_substring(rows, now.quote)) & bool(now.quote)
    return columns, {CSV_ENCODING: unreadable, CSV_QUOTE: quoted, CSV_CELLS: malformed & ~unreadable & ~quoted}


def columns_of(rows: pa.Array, width: int, dialect: Dialect) -> Split:
    marks = dialect.delimiter + dialect.quote + dialect.escape
    if not marks.isascii() or "\0" in marks:
        return strict_columns(rows, width, dialect)
    columns, malformed = native_columns(rows, width, dialect)
    # Arrow drops an escape wherever it is.
    if dialect.escape and (escaped := mask(pc.match_substring(rows, dialect.escape))).any():
        own, malformed[escaped] = strict_columns(rows.filter(escaped), width, dialect)
        columns = [pc.replace_with_mask(one, pa.array(escaped), two) for one, two in zip(columns, own, strict=True)]
    return columns, malformed


def strict_columns(rows: pa.Array, width: int, dialect: Dialect) -> Split:
    split = [None if row is None else dialect.split(row) for row in rows.to_pylist()]
    whole = [cells if cells and len(cells) == width else None for cells in split]
    columns = [pa.array([cells and cells[index] for cells in whole], pa.string()) for index in range(width)]
    return columns, np.array([cells is None for cells in whole], bool)


def native_columns(rows: pa.Array, width: int, dialect: Dialect) -> Split:
    """Takes an escape for text. Arrow's reader is lax about quotes, so it only sees well-formed rows."""
    delimiter, quote = (f"\\x{ord(mark):02x}" if mark else "" for mark in (dialect.delimiter, dialect.quote))
    quoted, rest = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}", rf"[^\r\n{delimiter}]*"
    cell = rf"(?:{quoted}|[^\r\n{delimiter}{quote}]{rest}|)" if quote else rest
    # RE2 repeats at most 1,000 times and slows on long patterns, so a wide row's cells are counted apart.
    clean = matches(rows, f"{cell}(?:{delimiter}{cell})" + (f"{{{width - 1}}}" if width <= 100 else "*"))
    if width > 100:
        bare = pc.replace_substring_regex(rows, f"(^|{delimiter}){quoted}", r"\1") if quote else rows
        clean &= mask(pc.equal(pc.count_substring(bare, dialect.delimiter), width - 1))
    if not clean.any():
        return [pa.nulls(len(rows), pa.string())] * width, ~clean
    # The line feed in front keeps Arrow from taking the first cell's U+FEFF for a byte order mark.
    text = b"\n" + value_bytes(pc.binary_join_element_wise(rows if clean.all() else rows.filter(clean), "", "\n"))
    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names, skip_rows=1),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    if not clean.all():
        table = table.take(pa.array(np.cumsum(clean) - 1, mask=~clean))
    return [column.combine_chunks() for column in table.columns], ~clean


def _decoded(payloads: pa.Array, encoding: str) -> pa.Array:
    """Text, with null for a row that is not in the encoding."""
    if encoding == "utf-8":
        try:
            return payloads.cast(pa.string())
        except pa.ArrowInvalid:
            pass

    def decode(payload: bytes) -> str | None:
        try:
            return payload.decode(encoding)
        except UnicodeError:
            return None

    return pa.array(map(decode, payloads.to_pylist()), pa.string())
