"""From a file to a draft that has been tried on it."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from eventgate.contract import Contract
from eventgate.contract.names import safe_name
from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import Sample, sample_file
from eventgate.formats.payloads.column_names import distinct_names
from eventgate.loading import parse_contract
from eventgate.support import strict_json
from eventgate.support.errors import InvalidInput
from eventgate.support.scratch import scratch_folder
from eventgate_ops.authoring.contract_yaml import MAX_BYTES, Keys, flow
from eventgate_ops.authoring.infer.csv_settings import settle_csv
from eventgate_ops.authoring.infer.fields import Drafter
from eventgate_ops.authoring.infer.json_shapes import A_WHOLE_TABLE, is_table_in_one_record, shape_doubts
from eventgate_ops.authoring.infer.line_rule import add_rule_against
from eventgate_ops.authoring.infer.other_lines import OtherLine, other_lines
from eventgate_ops.authoring.infer.outline import outline_of
from eventgate_ops.authoring.infer.partitions import partition_fields
from eventgate_ops.authoring.infer.trial import Trial, try_draft
from eventgate_ops.authoring.infer.unreadable import why_unreadable
from eventgate_ops.authoring.infer.variants import path_of, with_every_type
from eventgate_ops.authoring.infer.writing import Written, write_outline

_MAX_FIELDS = 2000
_DEFAULT_DEPTH = 6
_MOST_REASONS = 10


@dataclass(frozen=True)
class Draft:
    contract: Contract
    sampled: int
    doubts: list[tuple[str, str]]
    """What the file cannot settle: the contract's key, or `sample`, and what to do about it."""
    trial: Trial


def infer_contract(
    location: str,
    files: FilesSpec,
    *,
    timezone: str | None = None,
    by: str | None = None,
    depth: int | None = None,
    has_header: bool = False,
    siblings: Sequence[str] = (),
) -> Draft:
    """A commented draft, which accepts the sample that it came from or says why not.

    Of `siblings`, the other files in the same folder, only the paths are used.
    """
    _check_options(_settings(files), timezone)
    with scratch_folder() as scratch:
        sample = sample_file(location, files, scratch=scratch)
        doubts = shape_doubts(sample, files)
        if sample.kind == "csv":
            sample, files, doubts = settle_csv(location, files, sample, scratch, has_header=has_header)
        _refuse_unusable(location, files, sample)
        if by_path := by and path_of(by, sample):
            sample = with_every_type(sample, files, by_path)
        in_folders, as_run = partition_fields(sample, [location, *siblings], timezone)
    others = other_lines(sample) if sample.kind == "csv" else []
    drafter = Drafter(sample.kind == "csv", timezone, depth or _DEFAULT_DEPTH, sample.shape)
    try:
        outline = outline_of(drafter, _different_rows(sample, others), by_path or None, is_table=bool(sample.read_as))
    except InvalidInput as error:
        raise _no_fields(location, sample, str(error)) from error
    outline = replace(outline, fields=[*outline.fields, *in_folders])
    files = msgspec.structs.replace(files, partitions=[one.name for one in in_folders])
    written = write_outline(outline, _contract_name(location), _settings(files))
    trial = try_draft(contract := _loaded(location, written), as_run)
    if add_rule_against(others, contract, trial, written):
        trial = try_draft(_loaded(location, written), as_run)
    _report(written, sample, trial, searched=bool(by))
    doubts += [
        f"line {one.line} looks like {one.what}, so the draft is made without it" for one in others[:_MOST_REASONS]
    ]
    if siblings:
        doubts.append(f"only {posixpath.basename(location)} was read, of {len(siblings) + 1:,} files")
    for doubt in doubts:
        written.doubt((), doubt)
    return Draft(_loaded(location, written), len(sample.by_id), written.doubts, trial)


def _settings(files: FilesSpec) -> Keys:
    return {key: value for key, value in msgspec.to_builtins(files).items() if value != getattr(FilesSpec(), key)}


def _loaded(location: str, written: Written) -> Contract:
    if len((text := written.text).encode()) > MAX_BYTES:
        raise InvalidInput(f"{location}: its draft is over the 1 MiB that a contract can have; give a lower --depth")
    return parse_contract(text, "the draft")


def _report(written: Written, sample: Sample, trial: Trial, *, searched: bool) -> None:
    unreadable = len(sample.records) - len(sample.by_id)
    source = f"{'all' if sample.is_whole else 'a sample of'} {len(sample.by_id):,} records"
    source += ", with every type that the file has" if searched and not sample.is_whole else ""
    source += f"; {unreadable:,} more could not be read" if unreadable else ""
    written.comments[()] += [
        f"Drafted from {source}. It rejects {f'{trial.rejected:,}' if trial.rejected else 'none'} of them.",
        "Settle each CHECK, then try it: eventgate run FILE --contract CONTRACT --dry-run",
    ]
    for reason in trial.reasons[:_MOST_REASONS]:
        written.doubt((), str(reason))
    if more := trial.reasons[_MOST_REASONS:]:
        written.doubt((), f"there are {len(more)} more reasons, which --json lists")


def _check_options(settings: Keys, timezone: str | None) -> None:
    time = {"type": "timestamp", "timezone": timezone or "UTC"}
    probe = {"name": "draft", "version": 1, "identity": "time", "fields": {"time": time}, "files": settings}
    parse_contract(flow(probe), "options")


def _refuse_unusable(location: str, files: FilesSpec, sample: Sample) -> None:
    if not sample.by_id or (sample.file.advice and 2 * len(sample.by_id) < len(sample.records)):
        raise InvalidInput(f"{location}: {why_unreadable(sample, files)}")
    names = [name.strip() for name in sample.header if name.strip()]
    if len(set(names)) < len(names):
        repeated = max(names, key=names.count)
        raise InvalidInput(f"{location}: more than one column is named {repeated!r}; give each a name of its own")
    if len({key for row in sample.rows for key in row}) > _MAX_FIELDS:
        advice = "check --records-at, or draft from a sample with only the keys that you need"
        raise _no_fields(location, sample, f"there are over {_MAX_FIELDS} different keys; {advice}")


def _no_fields(location: str, sample: Sample, cause: str) -> InvalidInput:
    return InvalidInput(f"{location}: {A_WHOLE_TABLE if is_table_in_one_record(sample) else cause}")


def _different_rows(sample: Sample, others: list[OtherLine]) -> list[dict[str, Any]]:
    """Without resends, which say nothing about what tells events apart, and without empty columns that have no name."""
    left_out = {one.line for one in others}
    rows = list({strict_json.dumps(row): row for line, row in sample.by_line.items() if line not in left_out}.values())
    names = zip(distinct_names(sample.header), sample.header, strict=True)
    empty = {name for name, cell in names if not cell.strip() and all(row[name] is None for row in rows)}
    return [{name: value for name, value in row.items() if name not in empty} for row in rows]


def _contract_name(location: str) -> str:
    """The file's name without its suffixes, and without the date or number of this one delivery."""
    stem = safe_name(posixpath.basename(location).partition(".")[0], 1)
    return re.sub(r"^[_0-9]+|(_[0-9]+)+$", "", stem)[:64] or "events"
