"""The `files` settings that a CSV file needs, and what is in doubt about them."""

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


class Settled(NamedTuple):
    sample: Sample
    files: FilesSpec
    doubts: list[str]


def settle_csv(location: str, files: FilesSpec, sample: Sample, scratch: str, *, has_header: bool) -> Settled:
    """What `files` says already is not questioned."""
    doubts: list[str] = []

    def read_as(changed: FilesSpec) -> tuple[FilesSpec, Sample]:
        return changed, sample if changed == files else sample_file(location, changed, scratch=scratch)

    if (files.quote, files.escape) == (FilesSpec().quote, None):
        chosen, doubts = choose_dialect(location, files, sample, scratch)
        files, sample = read_as(chosen)
    assert sample.file.csv
    if sample.file.csv.dialect.delimiter == "|":  # a run looks only for commas, semicolons and tabs
        files = replace(files, delimiter="|")
    if not (files.columns or has_header):
        line, found = sample.title_lines + 1, votes(sample.header, [list(row.values()) for row in sample.rows])
        if found.for_data:
            names = [f"column_{position}" for position, _ in enumerate(sample.header, 1)]
            files, sample = read_as(replace(files, columns=names))
            doubts.append(_NO_HEADER.format(line))
        elif found.numbers or not found.names:
            doubts.append(f"line {line} is taken for the header, but may be data; if so, draft again with --columns")
    if sample.title_lines and not files.columns:
        doubts.append(f"what stands above the header, line {sample.title_lines + 1}, is taken for a title and not read")
    if files.null_values is None and (markers := _sure_markers(sample)):
        files, sample = read_as(replace(files, null_values=["", *markers]))
    return Settled(sample, files, doubts)


def _sure_markers(sample: Sample) -> list[str]:
    """A database's `\\N`, and a lone space where a space follows each delimiter. `NA` may be a country."""
    cells = [cell for row in sample.rows for cell in list(row.values())[1:] if cell]
    spaced = sum(cell.startswith(" ") for cell in cells) >= NEARLY_ALL * len(cells)
    present = {cell for row in sample.rows for cell in row.values()}
    return [marker for marker in ["\\N", *[" "] * spaced] if marker in present]
