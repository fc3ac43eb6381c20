"""The first step of a run: which of its files, and which part of each, the store does not have yet."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from eventgate.batch.job import FileRun
from eventgate.checking.rules.lookups import load_lookups
from eventgate.contract import Contract
from eventgate.contract.sizes import capacity
from eventgate.formats.files import InputFile
from eventgate.formats.files.growth import continued
from eventgate.store import Catalog
from eventgate.store.questions.loads import Load
from eventgate.support import locations

_SHARD_BYTES = 24 << 20
"""Input for each shard. A shard of short records is judged in memory, where it takes about six times this."""
_MAX_SHARDS = 4096


@dataclass(frozen=True)
class Plan:
    given: tuple[InputFile, ...]
    loads: Mapping[str, Load]
    """What the store had that bears on them. If that changes, the plan is void."""
    files: tuple[InputFile, ...]
    """Those to read: each content once, and none that the store has."""
    repeats: tuple[InputFile, ...]
    continues: Mapping[str, str]
    """For each log that grew, by hash, the earlier load."""
    uses_store: bool
    shards: int
    lookups: dict[str, str]


def plan_run(job: FileRun, files: Iterable[InputFile]) -> Plan:
    given = tuple(sorted(files, key=lambda file: file.name))
    with job.store.connected():
        catalog = job.store.catalog()
        loads = loads_of(job, catalog, given)
    # In a dry run, the store's records could meet themselves, or values of another contract.
    uses_store = not job.dry_run or (
        catalog.exists and catalog.contract.name == job.contract.name and not any(one.hash in loads for one in given)
    )
    if not job.dry_run:
        catalog.admit(job.contract)
    elif uses_store:  # its hashes would be compared with values, or with those of another secret
        catalog.refuse_other_protection(job.contract)
    loads = loads if uses_store else {}
    new: dict[str, InputFile] = {}
    repeats, continues = [], {}
    for file in given:
        if file.hash in loads or file.hash in new:
            repeats.append(file)
            continue
        sizes = {key: one.size for key, one in loads.items() if _is_from(one, file)}
        new[file.hash], earlier = continued(file, sizes, job.secret)
        if earlier:
            continues[file.hash] = loads[earlier].sha256
    shards = job.shards or shard_count(job.contract, new.values())
    lookups = load_lookups(job.contract)
    return Plan(given, loads, tuple(new.values()), tuple(repeats), continues, uses_store, shards, lookups)


def loads_of(job: FileRun, catalog: Catalog, files: Sequence[InputFile]) -> dict[str, Load]:
    """Those with the content, or from the path, of one of the files."""
    hashes, by_name = {file.hash for file in files}, defaultdict(list)
    for file in files:
        by_name[file.name].append(file)
    found = job.store.loads.of(hashes, by_name.keys()) if catalog.exists else {}
    if not all(version.contract.secret for version in catalog.versions):  # those have loaded under plain hashes
        found = {job.secret.keyed(key): load for key, load in found.items()} | found
    return {
        key: load
        for key, load in found.items()
        if key in hashes or any(_is_from(load, file) for file in by_name[load.name])
        if load.envelope or not job.envelope  # a file that was loaded as plain lines has not given its messages yet
    }


def stored_path(file: InputFile) -> str:
    return os.fsencode(file.path).decode(errors="backslashreplace")


def _is_from(load: Load, file: InputFile) -> bool:
    return load.name == file.name and load.path in (None, stored_path(file))


def shard_count(contract: Contract, files: Iterable[InputFile]) -> int:
    """As few as memory allows, since every shard reads a piece of every split."""
    share = 0.0
    for file in files:
        parts = [split.part for split in file.splits if split.part.position + split.part.rows >= split.new_from]
        rows, size = sum(part.rows for part in parts), sum(part.size for part in parts)
        # Long lines of a local file take less memory for each byte, since the valid ones are not staged.
        long_lines = file.kind == "lines" and size > 512 * rows and not locations.is_remote(file.path)
        long_lines &= not any(split.envelope for split in file.splits)
        limit = capacity(contract, _SHARD_BYTES * (3 if long_lines else 1))
        share += max(rows / limit.records, size / limit.bytes)
    return min(int(share) + 1, _MAX_SHARDS)
