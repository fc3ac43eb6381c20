"""The `files` settings that a CSV file needs, and what is in doubt about them."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import Sample, sample_file
from eventgate.formats.files.cell_forms import votes
from eventgate_ops.authoring.infer.csv_dialects import choose_dialect
from eventgate_ops.authoring.infer.types import NEARLY_ALL

_NO_HEADER = (
    "line {} looks like data, so the file is read without a header; draft again with --columns to name the columns, "
    "or with --header if that line names them"
)
_MAY_BE_DATA = "line {} is taken for the header, but may be data; if so, draft again with --columns"
_COPY_ESCAPES = (
    r"some cells have \t, \n or \r, which are kept as they are written; if they are the escapes of a database's text "
    "dump, export it as CSV instead"
)


class Settled(NamedTuple):
    sample: Sample
    files: FilesSpec
    doubts: list[str]


def settle_csv(location: str, files: FilesSpec, sample: Sample, scratch: str, *, has_header: bool) -> Settled:
    """What `files` says already is not questioned."""
    doubts: list[str] = []

    def read_as(changed: FilesSpec) -> tuple[FilesSpec, Sample]:
        return changed, sample if changed == files else sample_file(location, changed, scratch=scratch)

    # R's write.table puts a space between quoted names, and the first name's quotes are gone by now.
    if not files.delimiter and len(sample.header) == 1 and re.fullmatch('[^"]*( "[^"]*")+', sample.header[0]):
        spaced = read_as(replace(files, delimiter=" "))
        if len(spaced[1].by_id) >= NEARLY_ALL * len(sample.records):
            files, sample = spaced
    if (files.quote, files.escape) == (FilesSpec().quote, None):
        chosen, doubts = choose_dialect(location, files, sample, scratch)
        files, sample = read_as(chosen)
    assert sample.file.csv
    if sample.file.csv.dialect.delimiter == "|":  # a run looks only for commas, semicolons and tabs
        files = replace(files, delimiter="|")
    if not (files.columns or has_header):
        found = votes(sample.header, [list(row.values()) for row in sample.rows])
        if found.for_data:
            names = [f"column_{position}" for position, _ in enumerate(sample.header, 1)]
            files, sample = read_as(replace(files, columns=names))
            doubts.append(_NO_HEADER.format(min(sample.by_line, default=1)))
        elif found.numbers or found.alike >= found.names:
            doubts.append(_MAY_BE_DATA.format(sample.title_lines + 1))
    if sample.title_lines and not files.columns:
        doubts.append(f"what stands above the header, line {sample.title_lines + 1}, is taken for a title and not read")
    if files.null_values is None and (markers := _sure_markers(sample)):
        files, sample = read_as(replace(files, null_values=["", *markers]))
    if _has_dump_escapes(sample, files):
        doubts.append(_COPY_ESCAPES)
    return Settled(sample, files, doubts)


def _has_dump_escapes(sample: Sample, files: FilesSpec) -> bool:
    """Postgres's COPY writes a line break as `\\n`, and never a lone backslash, as `C:\\new\\a` has."""
    assert sample.file.csv
    if sample.file.csv.dialect.delimiter != "\t" and "\\N" not in files.nulls:
        return False
    escaped = set(re.findall(rb"\\(.?)", b"\n".join(sample.records["payload"].to_pylist())))
    return bool(escaped & {b"t", b"n", b"r"}) and escaped <= {b"t", b"n", b"r", b"N", b"\\"}


def _sure_markers(sample: Sample) -> list[str]:
    """A database's `\\N`, and a lone space where a space follows each delimiter. `NA` may be a country."""
    cells = [cell for row in sample.rows for cell in list(row.values())[1:] if cell]
    spaced = sum(cell.startswith(" ") for cell in cells) >= NEARLY_ALL * len(cells)
    present = {cell for row in sample.rows for cell in row.values()}
    return [marker for marker in ["\\N", *[" "] * spaced] if marker in present]
