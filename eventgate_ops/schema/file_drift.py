"""The drift of files from a contract."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from eventgate.contract import Contract
from eventgate.contract.sizes import capacity
from eventgate.formats.files import InputFile, find_files, plan_file, read_split
from eventgate.formats.files.planning import plan, with_folders
from eventgate.formats.payloads.column_names import match_columns
from eventgate.support.errors import InvalidInput
from eventgate.support.scratch import scratch_folder
from eventgate_ops.render.masking import Masking
from eventgate_ops.schema.consumers import Consumers
from eventgate_ops.schema.findings import Finding, keeps_other_cases, new_column, summary
from eventgate_ops.schema.observation import NEW, NEW_CASE, REMOVED, Observation, observe

_SPLIT_BYTES, _SPLITS = 1 << 20, 32


def file_drift(contract: Contract, pattern: str, *, envelope: bool = False) -> dict[str, Any]:
    """Of a large file, 32 MiB are read, spread from its start to its end. Each file of a glob is compared alone."""
    findings: list[Finding] = []
    records, sampled, locations = 0, False, find_files([pattern])
    for location in locations:
        with scratch_folder() as scratch:
            file = _planned(contract, location, scratch, envelope)
            found, read = _of_file(contract, file)
        findings += [one | {"table": location if len(locations) > 1 else None} for one in found]
        records, sampled = records + read, sampled or len(file.splits) > _SPLITS
    facts = {"contract": contract.name, "contractVersion": contract.version}
    return summary(findings, **facts, source=pattern, recordsRead=records, sampled=sampled)


def _planned(contract: Contract, location: str, scratch: str, envelope: bool) -> InputFile:
    try:
        return plan_file(contract, location, scratch=scratch, split_bytes=_SPLIT_BYTES, envelope=envelope)
    except InvalidInput as error:
        # A run refuses a file that lacks a required column. Here that is the finding, unless it has none of them.
        if "required column absent" not in str(error) or "check --contract" in str(error):
            raise
    file = plan(location, contract.spec.files, (), scratch, capacity(contract, _SPLIT_BYTES))
    present = match_columns(contract.common, file.csv.header).positions if file.csv else None
    if present == {}:
        raise InvalidInput(f"{location}: a required column is absent, and the header is unclear; remove title lines")
    return with_folders(contract, file, location)


def _of_file(contract: Contract, file: InputFile) -> tuple[list[Finding], int]:
    count = min(len(file.splits), _SPLITS)
    first: dict[tuple[str, str], Observation] = {}
    records: Counter[tuple[str, str]] = Counter()
    read = readable = 0
    masking = Masking.of_versions(contract)
    for index in range(count):
        split = file.splits[index * (len(file.splits) - 1) // max(count - 1, 1)]
        found, whole = observe(contract, read_split(contract, split, received_at=datetime.now(UTC)), masking)
        read, readable = read + len(whole), readable + int(whole.sum())
        for one in found:
            first.setdefault((one.change, one.name), one)
            records[one.change, one.name] += len(one.rows)
    consumers = Consumers(contract)
    if not readable and not first:
        if read or not file.csv:
            raise InvalidInput(f"{file.name} has no record that can be read, so it shows no columns; check the file")
        return list(_of_header(contract, consumers, (*file.csv.header, *dict(file.partitions)))), 0
    scale = len(file.splits) / count
    findings = []
    for key, one in first.items():
        optional = one.change == REMOVED and one.field and not one.field.spec.required
        if optional and records[key] < readable:
            continue
        kept = optional or (one.change == NEW and contract.spec.unknown_fields != "reject")
        kept = kept or (one.change == NEW_CASE and keeps_other_cases(contract))
        held = {} if kept else {"records": round(records[key] * scale), "estimated": scale > 1}
        findings.append(one.finding(contract, consumers, **held))
    return findings, read


def _of_header(contract: Contract, consumers: Consumers, header: tuple[str, ...]) -> Iterator[Finding]:
    matches = [match_columns(form.fields, header) for form in contract.forms.values()]
    for field in contract.common:
        if field.path and not matches[0].has(field):
            yield Observation(REMOVED, field.name, (), field=field).finding(contract, consumers)
    for position, name in enumerate(header):
        if not any(position in match.positions.values() for match in matches) and name.strip():
            yield new_column(contract, name.strip(), "string")
